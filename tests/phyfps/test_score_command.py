import pytest

from metric_impl.networks.chronometer import Chronometer
from tests.phyfps.support import CASES, CV, ERROR, NAMES, RECORDED, TOLERANCES

ALL_THREE = [part for name in NAMES for part in ("--metric", name)]


@pytest.mark.parametrize("name", ["drift", "short", pytest.param("full", marks=pytest.mark.slow)])
def test_recorded_scores_from_one_pass(cli, generated_weights, monkeypatch, name):
    case, seen, log_fps = CASES[name], [], Chronometer.log_fps
    monkeypatch.setattr(Chronometer, "log_fps", lambda *args: (seen.append(y) or y for y in log_fps(*args)))
    resolution = f"phyfps.resolution={case['parameters']['resolution']}"
    result = cli(
        "score", RECORDED / case["clip"], *ALL_THREE, "--set", resolution, "--device", "cpu", "--json"
    )

    assert result.exit_code == 0, result.stderr
    assert seen == pytest.approx(case["window_log_fps"], abs=TOLERANCES["window_log_fps"])
    rows = {row["metric"]: row for row in result.rows}
    assert set(rows) == set(NAMES)
    if len(seen) == 1:
        row = rows.pop(CV)
        assert (row["status"], row["reason"], row["raw"]) == ("not_applicable", "single_window", None)
    for metric, row in rows.items():
        assert (row["status"], row["official"]) == ("scored", False)
        assert row["raw"] == pytest.approx(case[metric], abs=TOLERANCES[metric])
        assert row["normalized"] == pytest.approx(1 - case[metric] / (30 if metric == ERROR else 1))
        assert row["details"]["window_phyfps"] == [round(fps, 6) for fps in case["window_phyfps"]]
        assert row["details"]["stretched"] == (name == "short")

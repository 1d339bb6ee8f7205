"""An import is held to its own fixed list of cases."""

import json

import pytest

from tests.pipeline.suites import SUITE, Bench

DELETED = {"eligibility_status": "not_applicable", "error": "All masks were manually deleted."}


@pytest.fixture
def hub(tmp_path):
    return Bench(tmp_path / "hub")


def report(bench, model, ids, metrics=("trajan",), **special):
    folder = bench.root.parent / "reports" / model
    folder.mkdir(parents=True, exist_ok=True)
    lines = [
        {
            "sample_id": name,
            "suite": SUITE,
            "metrics": dict.fromkeys(metrics, special.get(name, {"raw": 0.5})),
        }
        for name in ids
    ]
    lines = [line | ({"seed": n} if ids.count(ids[n]) > 1 else {}) for n, line in enumerate(lines)]
    (folder / "per_sample_scores.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


def board(bench, *reports):
    result = bench.cli("import", *reports)
    assert result.exit_code == 0, result.stderr
    rows = bench.cli("leaderboard", "--protocol", "upstream", "--json").rows
    return {row["model"]: (row["rank"], row["coverage"], row["mean"]) for row in rows}


def test_no_later_report_changes_another_models_row(hub):
    whole = dict.fromkeys("ab", (1, 1, 0.5))
    assert board(hub, report(hub, "a", "xyz"), report(hub, "b", "xyz")) == whole
    assert board(hub, report(hub, "c", "xyzq", q={"raw": 1.0})) == whole | {"c": (1, 1, 0.5)}
    assert board(hub, report(hub, "c", "xxx")) == whole | {"c": (None, pytest.approx(1 / 3), 0.5)}
    assert board(hub, report(hub, "c", "xyz", ["trajan", "motion_accuracy"])) == whole | {"c": (1, 1, 0.5)}
    assert hub.cli("retire", "c", "--from", "upstream").exit_code == 0
    assert board(hub, report(hub, "a", "xyz"), report(hub, "b", "xy"))["b"] == (
        None,
        pytest.approx(2 / 3),
        0.5,
    )
    assert hub.query(
        "SELECT model, sample_id FROM score_history WHERE status = 'missing' AND metric = 'trajan'"
    ) == [("b", "z")]


def test_only_an_excuse_that_is_on_the_list_is_free(hub):
    assert board(hub, report(hub, "a", "wxyz", w=DELETED))["a"] == (1, 1, 0.5)
    found = board(hub, report(hub, "b", "wxyz", w=DELETED, x=DELETED), report(hub, "c", "wxyz"))
    assert found == {"a": (1, 1, 0.5), "c": (1, 1, 0.5), "b": (None, pytest.approx(2 / 3), 0.5)}


def test_a_manifest_replaces_the_list(hub, tmp_path):
    reports = report(hub, "a", "xyz"), report(hub, "b", "xy")
    assert "in no mean: z" in hub.cli("import", *reports).stderr
    (listed := tmp_path / "cases.csv").write_text(
        "sample_id,suite\n" + "".join(f"{name},{SUITE}\n" for name in "xyz")
    )
    assert board(hub, reports[0], "--manifest", listed)["b"] == (None, pytest.approx(2 / 3), 0.5)


def test_importing_the_right_file_forgets_the_wrong_ids(hub):
    board(hub, report(hub, "a", "pq"))
    assert board(hub, report(hub, "a", "xyz")) == {"a": (1, 1, 0.5)}
    assert hub.query("SELECT sample_id FROM cases ORDER BY 1") == [("x",), ("y",), ("z",)]


def test_the_workspaces_manifest_is_the_list_where_the_reports_are_of_its_cases(scored):
    assert board(scored, report(scored, "a", ["case0", "case0"]))["a"] == (None, 0.5, 0.5)
    cases = "SELECT sample_id, style, seeds FROM case_history WHERE revision = 'upstream' ORDER BY 1"
    assert scored.query(cases) == [("case0", "stylized", 1), ("case1", "stylized", 1)]

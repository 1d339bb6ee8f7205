"""sql, pairs, export and import."""

import csv
import io
import json
import shutil

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metric_impl.files import sha256
from metric_impl.inputs.encode import write_h264
from tests.pipeline.suites import REDUCED, SUITE, Bench, scene
from tests.rankings.test_sql import EXAMPLES
from worldatlas_assets.publishing.pairs import widest_gaps

CV = "physical_fps_intra_video_cv"


def test_sql_prints_a_table_csv_or_json(scored):
    query = "SELECT model, details, '=1+1' AS text, -1.5 AS number FROM scores ORDER BY ALL LIMIT 1;"
    [row] = scored.cli("sql", query, "--json").rows
    assert (row["model"], len(row["details"]["pair_medians"]), row["number"]) == ("fast", 3, -1.5)
    [cells] = csv.DictReader(io.StringIO(scored.cli("sql", query, "--csv").stdout))
    assert (cells["text"], cells["number"]) == ("'=1+1", "-1.5")
    table = scored.cli("sql", "SELECT '[red]x' || chr(27) AS name")
    assert "[red]x\\x1b" in table.stdout
    assert "Not official" in table.stderr


@pytest.mark.parametrize(
    "query", ["DROP TABLE scores", "COPY scores TO 'out.csv'", "FROM scores; FROM cases", "FROM scorez", ""]
)
def test_sql_refuses_all_but_one_valid_query(scored, query, monkeypatch):
    monkeypatch.chdir(scored.root)
    assert scored.cli("sql", query).exit_code == 2
    assert len(scored.scores()) == 4
    assert not (scored.root / "out.csv").exists()


@pytest.mark.parametrize("form", [[], ["--json"], ["--csv"]])
def test_sql_runs_the_manuals_examples(scored_original, form):
    assert [query for query in EXAMPLES if scored_original.cli("sql", query, *form).exit_code] == []


@given(st.lists(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=5), max_size=6))
def test_lazy_verification_finds_the_gaps_that_checking_everything_would(table):
    cases = {
        f"c{c}": sorted((score, f"m{m}") for m, (score, _) in enumerate(row)) for c, row in enumerate(table)
    }

    def entry(case, model):
        return table[int(case[1:])][int(model[1:])]

    found = list(widest_gaps(cases, lambda case, model: entry(case, model)[1]))
    passing = ([score for score, eligible in row if eligible] for row in table)
    gaps = sorted((max(scores) - min(scores) for scores in passing if len(set(scores)) > 1), reverse=True)
    assert [entry(case, high)[0] - entry(case, low)[0] for case, high, low in found] == gaps
    assert all(entry(case, model)[1] for case, *models in found for model in models)


def test_a_video_of_another_scene_is_never_paired(scored):
    for index in range(2):
        write_h264(scored.video("impostor", index), scene(50 + index, pan=6), 8)
    scored.run()
    assert scored.cli("leaderboard", "--json").rows[0]["model"] == "impostor"
    rows = scored.cli("pairs", "--json").rows
    assert [(row["high"]["model"], row["low"]["model"]) for row in rows] == [("fast", "slow")] * 2
    assert rows[0]["gap"] == pytest.approx(rows[0]["high"]["normalized"] - rows[0]["low"]["normalized"])
    audit = json.loads((scored.root / "pairs_manifest.json").read_text())
    example = audit["examples"][0]
    assert example["high"]["prediction_sha256"] == sha256(scored.root / example["high"]["prediction_path"])
    assert example["source_sha256"] == sha256(scored.root / example["source_path"])
    assert (example["prompt_source"], audit["official"]) == ("prompt_target", False)

    shutil.copy(scored.root / "case0.png", scored.root / "case1.png")
    scored.run()
    assert [row["sample_id"] for row in scored.cli("pairs", "--json").rows] == ["case0"]


def test_phyfps_pairs_need_visible_motion(tmp_path, generated_weights):
    overrides = f'{REDUCED}\nflow.network = "dis"\nmetrics = ["motion_magnitude", "physical_fps_pct_error"]'
    overrides += "\nphysical_fps_pct_error.calibration.anchors = [0, 100]"
    bench = Bench.make(tmp_path, {"moving": {"pan": 3}, "frozen": {}}, 1, "official", overrides)
    bench.run()
    assert bench.query("SELECT count(DISTINCT normalized) FROM scores WHERE metric LIKE 'physical%'") == [
        (2,)
    ]
    assert [row["metric"] for row in bench.cli("pairs", "--json").rows] == ["motion_magnitude"]


def test_an_export_imports_as_the_same_leaderboard(scored, cli, tmp_path):
    scored.video("slow", 0).unlink()
    (scored.root / "predictions" / "fast").rename(scored.root / "predictions" / "=fast")
    scored.run()
    out = tmp_path / "out"
    assert scored.cli("export", out).exit_code == 0
    assert "not empty" in scored.cli("export", out).stderr
    assert pq.read_table(out / "scores.parquet")["model"].to_pylist() == ["=fast", "=fast", "slow", "slow"]
    rows = list(csv.DictReader((out / "scores.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (rows[0]["model"], rows[0]["official"], rows[2]["normalized"]) == ("'=fast", "False", "")
    report = out / "reports" / "slow"
    missing, present = map(json.loads, (report / "per_sample_scores.jsonl").read_text().splitlines())
    assert (missing["error"], missing["metrics"]) == ("missing prediction", {})
    assert present["metrics"]["motion_magnitude"]["eligibility_status"] == "diagnostic"
    mean = round(present["metrics"]["motion_magnitude"]["normalized"], 4)
    assert (report / "leaderboard.csv").read_text().split() == [
        f"model_name,{SUITE}__motion_magnitude",
        f"slow,{mean}",
    ]
    assert json.loads((report / "per_dimension_summary.json").read_text()) == {SUITE: {"physics": mean}}
    assert (report / "NOT_OFFICIAL.txt").exists()

    fresh = Bench(tmp_path / "fresh")
    assert fresh.cli("import", out).exit_code == 0

    def board(bench):
        return [
            [row[key] for key in ("model", "rank", "mean", "coverage")]
            for row in bench.cli("leaderboard", "--json").rows
        ]

    assert board(fresh) == board(scored)


def report(folder, *metrics):
    folder.mkdir(exist_ok=True)
    lines = [
        {"sample_id": f"case{index}", "suite": SUITE, "metrics": entry} for index, entry in enumerate(metrics)
    ]
    (folder / "per_sample_scores.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


def test_an_import_is_renormalised_and_stays_apart(scored, tmp_path):
    before = scored.scores()
    theirs = report(
        tmp_path / "theirs",
        {
            CV: {"raw": 0.12, "normalized": 0.5},
            "trajan_average_jaccard": {"raw": 0.6},
            "aesthetics": {"raw": "high"},
        },
        {
            CV: {"raw": float("nan")},
            "trajan": {"raw": None, "eligibility_status": "not_applicable", "error": "image"},
        },
        {CV: {"raw": None, "error": "crashed"}, "trajan": {"raw": 0.9, "eligibility_status": "diagnostic"}},
    )
    for _ in range(2):
        assert scored.cli("import", theirs).exit_code == 0
    scored.run()
    assert scored.scores() == before
    assert scored.query(
        "SELECT metric, status, normalized, official FROM score_history "
        "WHERE model = 'theirs' ORDER BY metric, sample_id"
    ) == [
        (CV, "scored", pytest.approx(0.88), False),
        (CV, "failed", None, False),
        (CV, "failed", None, False),
        ("trajan", "scored", 0.6, False),
        ("trajan", "not_applicable", None, False),
        ("trajan", "not_applicable", None, False),
    ]


def test_an_import_never_mixes_implementations(scored, tmp_path):
    old, new = (
        report(tmp_path / v, {"trajan": {"raw": 0.5, "details": {"implementation_revision": v}}})
        for v in ("v1", "v2")
    )
    assert scored.cli("import", old).exit_code == 0
    assert "mixes implementations: v1" in scored.cli("import", new).stderr
    assert scored.cli("import", new, "--name", "newer").exit_code == 0
    assert scored.query(
        "SELECT revision, model FROM score_history WHERE metric = 'trajan' AND raw > 0 ORDER BY 2"
    ) == [
        ("upstream", "v1"),
        ("newer", "v2"),
    ]


def test_a_written_calibration_is_applied_by_a_run_that_computes_nothing(scored):
    [fit] = scored.cli("calibrate", "motion_magnitude", "--write", "--json").rows
    assert scored.run()[0] == 0
    foretold = {row["model"]: row for row in fit["rank_changes"] if row["metric"] == "overall"}
    for row in scored.cli("history", "--metric", "overall", "--json").rows:
        assert row["mean_change"] == pytest.approx(foretold.pop(row["model"])["mean_change"]) != 0
    assert not foretold

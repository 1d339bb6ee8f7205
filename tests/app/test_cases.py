"""Pairs and Case."""

import shutil
import subprocess
import sys

import pytest

from tests.app.reading import View
from tests.app.workspaces import (
    ABSENT,
    BROKEN,
    CASES,
    FROZEN,
    LEADER,
    MODELS,
    OLD,
    SECOND,
    SEEDED,
    UNMASKED,
    WAITING,
)
from tests.rankings.databases import STALE, build, revision

EVIDENCE = (
    "Flow per frame pair",
    "Propagated mask",
    "Foreground against background",
    "Tracks against their reconstruction",
    "Physical FPS per window",
)


@pytest.mark.parametrize(
    ("model", "case", "message", "plays"),
    [
        (ABSENT, FROZEN, "Missing It is missing.", False),
        (BROKEN, FROZEN, "Failed a.mp4 and b.mp4 both match.", False),
        (BROKEN, CASES[3], "b.mp4 is cut short.", False),
        (WAITING, FROZEN, "Stale: It is new.", True),
        (WAITING, CASES[9], "Stale It is new.", False),
        (LEADER, FROZEN, "Frozen", True),
    ],
)
def test_each_video_has_a_tile_with_its_stored_message(full, model, case, message, plays):
    view = View(full, "case", case=case, model=model)
    [(tile, has_video)] = (tile for tile in view.tiles() if tile[0].startswith(f"{model} "))
    assert (message in tile, has_video) == (True, plays)
    assert "Not found" not in view.text
    assert view.app.selectbox("pick_model").value == model
    assert (EVIDENCE[0] in view.text) == (model == LEADER)


def test_models_are_ordered_by_score_though_a_metric_does_not_apply(full):
    rows = View(full, "case", case=UNMASKED).table("Overall")
    totals = [float(row["Overall"]) for row in rows[:-1]]
    assert {row["Model"] for row in rows} == set(MODELS)
    assert totals == sorted(totals, reverse=True)
    assert rows[0]["Motion accuracy raw: px/frame"] == "not applicable masks_manually_deleted"


def test_every_seed_is_shown_with_their_mean_and_range(full):
    view = View(full, "case", suite=SEEDED, case=CASES[0])
    assert [plays for _, plays in view.tiles()] == [True] * 5 + [False]
    assert "It has 2 of the 3 videos that this case asks for." in view.tiles()[-1][0]
    assert [row["Overall"] for row in view.table("Overall")[:4]] == [
        "0.700 0.500 to 0.900",
        "0.900",
        "0.500",
        "0.700",
    ]
    assert view.follow(full, "seed 1").app.selectbox("pick_seed").value == "1"


@pytest.mark.parametrize("name", ["preview-1", OLD])
def test_evidence_and_a_plug_ins_series_are_drawn_for_any_revision(full, name):
    view = View(full, "case", revision=name, case=CASES[0], model=LEADER)
    assert all(fact in view.text for fact in (*EVIDENCE, "shaded: 2 of 5", "Frame flicker: jumps"))
    assert "Cannot show" not in view.text
    assert view.plots()[-1] == {"0: 0.1": (0, 10), "1: 0.9": (50, 90), "2: 0.5": (100, 50)}


def test_a_pair_links_to_the_evidence_of_both_models(full):
    view = View(full, "pairs", metric="motion_magnitude", case=FROZEN)
    assert "Frozen" in view.tiles()[0][0]
    for model in (LEADER, SECOND):
        assert view.follow(full, model).app.selectbox("pick_model").value == model


@pytest.mark.parametrize(
    ("scores", "why"),
    [
        ([[0.5], ["failed"]], "No case has a score from two models."),
        ([[0.5], [0.5]], "the same score on every case"),
        ([[0.5], [0.6]], "No case has an input image"),
    ],
)
def test_pairs_says_why_a_metric_has_none(tmp_path, scores, why):
    build(tmp_path, revision({model: {"trajan": values} for model, values in zip("ab", scores, strict=True)}))
    assert why in View(tmp_path, "pairs").text


def test_pairs_lists_the_metrics_without_any(full):
    view = View(full, "pairs", metric="trajan")
    assert "No verified pairs for TRAJAN" in view.text
    assert "no two videos passed the checks" in view.text
    assert "TRAJAN (no pairs)" in view.app.selectbox("pick_metric").options


def test_a_past_revision_keeps_its_pairs_but_shows_no_changed_file(own_copy):
    assert [plays for _, plays in View(own_copy, "pairs", revision=OLD).tiles()] == [True, True]
    shutil.copy(own_copy / "untagged.mp4", own_copy / "ckpt-1000" / "h264.mp4")
    shutil.copy(own_copy / "clocks" / "frames" / "0.png", own_copy / "input.png")
    view = View(own_copy, "pairs", revision=OLD)
    assert [plays for _, plays in view.tiles()] == [False, True]
    assert all(f"{name} has changed since it was scored" in view.text for name in ("h264.mp4", "input.png"))


def test_a_link_to_what_is_not_there_says_so(full):
    assert "case, **gone**, is not in these results" in View(full, "case", case="**gone**").text
    assert "Not found" not in View(full, "pairs", metric="overall").text


def test_a_reference_row_with_cases_of_its_own_is_found_on_any(tmp_path):
    scores = {"a": {"trajan": [0.5]}, "real": {"trajan": [None, 0.9]}}
    build(tmp_path, revision(scores, references=["real"]))
    for model, case in ("real", CASES[0]), ("a", CASES[1]):
        view = View(tmp_path, "case", case=case, model=model)
        assert ("owes none" in view.text, "Not found" in view.text, len(view.tiles())) == (True, False, 1)


def test_a_workspace_with_no_current_score_has_every_page(tmp_path):
    build(tmp_path, revision({"early": {"trajan": STALE}}))
    expected = {
        "leaderboard": "Unranked: trajan is stale",
        "pairs": "No verified pairs",
        "case": "Stale It is new.",
        "compare": "only one model",
        "health": "It is new.",
    }
    for name, fact in expected.items():
        assert fact in View(tmp_path, name).text


def test_imported_results_can_be_browsed(full):
    expected = {
        "pairs": "Imported results have no videos",
        "case": "No videos or evidence",
        "compare": "+0.350",
    }
    for name, fact in expected.items():
        assert fact in View(full, name, revision="upstream-1").text


def test_every_page_and_the_report_of_a_scored_workspace(cli, six_metric_workspace, tmp_path):
    workspace = shutil.copytree(six_metric_workspace, tmp_path / "six")
    shown = {
        name: View(workspace, name).text for name in ("leaderboard", "pairs", "case", "compare", "health")
    }
    assert all("Not official." in text and "Cannot show" not in text for text in shown.values())
    assert all(heading in shown["case"] for heading in EVIDENCE)
    assert "Input verified" in shown["pairs"]
    assert "Rank before" in shown["health"]
    assert cli("report", tmp_path / "site", "-w", workspace, "--json").rows[0]["left_out"] == []
    assert "<video" in (tmp_path / "site" / "index.html").read_text(encoding="utf-8")


def test_the_pages_load_no_network_library_and_no_plug_in(full):
    script = f"""
import sys
import metric_impl.plugins
metric_impl.plugins.entry_points = lambda **_: sys.exit("Plug-ins were looked for.")
from tests.app.reading import View
for name in ("leaderboard", "pairs", "case", "compare", "health", "metrics"):
    View({str(full)!r}, name)
print(sorted({{"torch", "jax", "transformers", "dagster"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

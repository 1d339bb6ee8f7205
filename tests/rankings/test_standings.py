import numpy as np
import pytest

from tests.rankings.databases import STALE, board, grid_of
from worldatlas_assets.rankings import head_to_head

ACCURACY, MAGNITUDE, TRAJAN = "motion_accuracy", "motion_magnitude", "trajan"
CV = "physical_fps_intra_video_cv"


def test_overall_is_the_mean_of_the_dimensions(tmp_path):
    grid = grid_of(
        tmp_path,
        {"a": {ACCURACY: [0.8, 1.0], MAGNITUDE: [0.1, 0.3], TRAJAN: [0.4, "masks_manually_deleted"]}},
    )
    assert board(grid, "physics")["a"].mean == pytest.approx(0.3)
    overall = board(grid, "overall")["a"]
    assert overall.mean == overall.rank_score == pytest.approx(0.6)
    assert (overall.rank, overall.coverage, overall.scored, overall.not_applicable) == (1, 1, 5, 1)
    assert overall.ci_low is None


def test_coverage_decides_who_is_ranked(tmp_path):
    scores = {
        "at the limit": [0.5] * 19 + ["failed"],
        "under it": [0.9] * 17 + ["failed", "failed", "missing"],
        "stills": [0.9] * 10 + ["image_prediction"] * 10,
        "short of rows": [0.9] * 5,
    }
    rows = board(grid_of(tmp_path, {model: {TRAJAN: values} for model, values in scores.items()}), TRAJAN)
    assert [(model, row.rank, row.coverage) for model, row in rows.items()] == [
        ("at the limit", 1, 0.95),
        ("under it", None, 0.85),
        ("stills", None, 0.5),
        ("short of rows", None, 0.25),
    ]
    assert (rows["at the limit"].mean, rows["at the limit"].rank_score) == pytest.approx((0.5, 0.475))
    assert [row.unranked_because for row in rows.values()][1:] == [
        "trajan failed on 2 of its 20 videos (failed) and 1 more is absent, so coverage is 85 %, under 95 %",
        "10 of its 20 videos are still images, so coverage is 50 %, under 95 %",
        "15 of its 20 videos are absent, so coverage is 25 %, under 95 %",
    ]
    assert (rows["under it"].failed, rows["under it"].missing, rows["short of rows"].missing) == (2, 1, 15)


def test_ties_share_a_rank_whatever_the_order_of_the_sum(tmp_path):
    scores = {"a": [0.1, 0.2, 0.3], "b": [0.3, 0.2, 0.1], "c": [0.1, 0.1, 0.1]}
    rows = board(grid_of(tmp_path, {model: {TRAJAN: values} for model, values in scores.items()}), TRAJAN)
    assert [row.rank for row in rows.values()] == [1, 1, 3]


def test_a_stale_cell_leaves_a_gap_in_what_needs_it(tmp_path):
    fresh = {ACCURACY: [0.5, 0.6], MAGNITUDE: [0.5, 0.6], TRAJAN: [0.5, 0.6]}
    grid = grid_of(tmp_path, {"a": fresh, "b": fresh | {TRAJAN: STALE}})
    for name in ("overall", "physics", TRAJAN):
        row = board(grid, name)["b"]
        assert (row.mean, row.rank, row.coverage, row.stale) == (None, None, 0, 2)
        assert row.unranked_because == "trajan is stale"
    assert board(grid, "action_control")["b"].rank == 1
    assert next(head_to_head(grid, "a", ["b"])).difference is None


def test_a_metric_that_is_stale_for_everyone_is_not_left_out(tmp_path):
    row = board(grid_of(tmp_path, {"a": {MAGNITUDE: [0.5, 0.6], TRAJAN: STALE}}), "overall")["a"]
    assert (row.mean, row.rank, row.left_out) == (None, None, None)


def test_a_metric_without_any_score_is_left_out_and_named(tmp_path):
    cells = {ACCURACY: ["failed"] * 2, MAGNITUDE: [0.2, 0.4], TRAJAN: ["weights_unavailable"] * 2}
    grid = grid_of(tmp_path, {"a": cells})
    row = board(grid, "overall")["a"]
    assert (row.rank, row.mean, row.left_out) == (1, pytest.approx(0.3), "motion_accuracy, trajan")
    assert board(grid, "action_control")["a"].mean is None


def test_a_model_that_lacks_a_metric_which_others_have_is_unranked_with_the_reason(tmp_path):
    cvs = {"a": [0.9, 0.9], "b": ["single_window"] * 2, "c": [1.0, "weights_unavailable"]}
    grid = grid_of(tmp_path, {model: {TRAJAN: [0.5, 0.6], CV: values} for model, values in cvs.items()})
    rows = board(grid, "overall")
    assert (rows["b"].mean, rows["b"].cause) == (None, "single_window")
    assert rows["b"].unranked_because.startswith(f"{CV} does not apply to 2 of its 2 videos")
    assert (rows["c"].rank, rows["c"].unranked_because) == (None, f"no weights were available for {CV}")
    assert board(grid, TRAJAN)["b"].rank == 1


def test_scopes_choose_the_cases(tmp_path):
    scores = {"a": [0.9, 0.5, 0.1], "b": [0.8, 0.7, "missing"], "none": ["failed"] * 3}
    cases = [
        {"sample_id": f"case000{index}", "style": style, "motion_category": category}
        for index, (style, category) in enumerate([("x", "rigid"), ("x", "fluid"), ("y", "fluid")])
    ]
    grid = grid_of(tmp_path, {model: {TRAJAN: values} for model, values in scores.items()}, cases=cases)
    common = board(grid, TRAJAN, common=True)
    assert [(model, row.rank) for model, row in common.items()] == [("a", 1), ("b", 1), ("none", None)]
    assert (common["a"].mean, common["a"].cases_used) == (pytest.approx(0.7), 2)
    assert board(grid, TRAJAN, style="x")["b"].coverage == 1
    assert board(grid, TRAJAN, style="x", motion_category="fluid")["a"].mean == 0.5
    assert board(grid, TRAJAN, style="y", motion_category="rigid")["a"].rank is None


def test_pairing_tells_apart_models_whose_intervals_overlap(tmp_path):
    rng = np.random.default_rng(0)
    difficulty = rng.uniform(0.2, 0.8, 40)
    noise = np.resize([0.1, -0.1], 40)
    scores = {"a": difficulty + 0.02, "b": difficulty + 0.001, "c": difficulty + noise}
    grid = grid_of(tmp_path, {model: {TRAJAN: values.tolist()} for model, values in scores.items()})
    rows = board(grid, TRAJAN)
    assert rows["a"].ci_low < rows["b"].ci_high
    assert [row.clear_of_next for row in rows.values()] == [True, False, None]


def test_head_to_head_uses_the_cases_that_both_scored(tmp_path):
    grid = grid_of(
        tmp_path, {"a": {TRAJAN: [0.9, 0.5, 0.2, 0.7, 0.0]}, "b": {TRAJAN: [0.5, 0.5, 0.3, 0.6, "failed"]}}
    )
    matchup = next(head_to_head(grid, "a", ["b"]))
    assert (matchup.wins, matchup.ties, matchup.losses, matchup.win_rate) == (2, 1, 1, 0.625)
    assert matchup.ci_low < 0 < matchup.difference == pytest.approx(0.1)
    assert not matchup.distinguishable
    assert vars(matchup.mirrored()) == pytest.approx(vars(next(head_to_head(grid, "b", ["a"]))))


def test_unlike_formats_mark_only_pixel_metrics_and_the_models_concerned(tmp_path):
    videos = [
        {"model": model, "sample_id": "case0000", "width": 832, "height": 480, "fps": fps}
        for model, fps in {"a": 16.0, "b": 16.0, "c": 24.0}.items()
    ]
    grid = grid_of(tmp_path, {model: {MAGNITUDE: [0.5], TRAJAN: [0.5]} for model in "abc"}, videos=videos)
    assert board(grid, MAGNITUDE)["c"].video_format == "832×480 at 24 fps"
    assert [board(grid, name)["a"].unlike_formats for name in ("overall", MAGNITUDE, TRAJAN)] == [
        True,
        True,
        False,
    ]
    assert [row.unlike_formats for row in head_to_head(grid, "a", ["b", "c"])][:2] == [False, True]

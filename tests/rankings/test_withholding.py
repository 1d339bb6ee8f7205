"""Replacing any of a model's videos with nothing, a still or something unscorable never raises its rank."""

import copy
import math

import duckdb
import numpy as np
import pytest

from tests.rankings.databases import STALE, SUITE, grid_of, outcome
from worldatlas_assets.publishing import schema, tables
from worldatlas_assets.rankings import Scope, load_grid, notes, standings

ACCURACY, MAGNITUDE, CV = "motion_accuracy", "motion_magnitude", "physical_fps_intra_video_cv"
DIMENSIONS = {ACCURACY: "action_control", MAGNITUDE: "physics", CV: "physics"}
DELETED, NO_WEIGHTS = "masks_manually_deleted", "weights_unavailable"
SCOPES = [Scope(), Scope(common=True), Scope(style="0"), Scope(common=True, style="1")]
CASES = 48


@pytest.fixture(scope="module")
def connection():
    """Our own tables and views. Filling them directly is many times quicker than publishing."""
    with duckdb.connect() as opened:
        schema.create(opened, tables.SQL)
        opened.execute("INSERT INTO protocols (revision, protocol) VALUES ('r', 'p')")
        opened.execute("INSERT INTO stored_revisions (revision, cases) VALUES ('r', 'c')")
        line = {"mean": 0.0, "std": 1.0, "anchors": [0.0, 1.0], "scores": [0.0, 1.0]}
        shared = {"revision": "r", "in_overall": True, "calibration": line}
        rows = (shared | {"metric": m, "title": m, "dimension": DIMENSIONS[m]} for m in DIMENSIONS)
        schema.insert(opened, "metrics", rows)
        cell = {"revision": "r", "suite": SUITE}
        cells = [cell | {"model": model, "metric": metric} for model in "abcd" for metric in DIMENSIONS]
        schema.insert(
            opened, "cells", (c | {"cases": CASES, "stale": False, "reference": False} for c in cells)
        )
        line = {"mean": 0, "std": 1, "anchor_0": 0, "anchor_1": 1, "score_0": 0, "score_1": 1}
        schema.insert(opened, "history_cells", (c | line | {"part": c["model"] + c["metric"]} for c in cells))
        yield opened


def ranks_of_a(connection, videos, seeds, counted):
    """`videos` is {(model, case, seed): {metric: outcome}}."""
    connection.execute("DELETE FROM history_rows; DELETE FROM case_rows")
    cases = [{"sample_id": f"{n:02}", "style": str(n % 2), "seeds": seeds} for n in range(CASES)]
    schema.insert(connection, "case_rows", (case | {"part": "c", "suite": SUITE} for case in cases))
    rows = (
        {"part": model + metric, "sample_id": f"{case:02}", "seed": str(seed), "raw": None, "reason": None}
        | outcome(value)
        for (model, case, seed), values in videos.items()
        for metric, value in values.items()
    )
    schema.insert(connection, "history_rows", rows)
    connection.execute("UPDATE cells SET counted = metric IN ?", [counted])
    grid = load_grid(connection, "r", SUITE)
    return {
        (scope, row.metric): row.rank or math.inf
        for scope in SCOPES
        for row in standings(grid, scope)
        if row.model == "a"
    }


def close_race(rng, seeds):
    """Close models with a few disasters and gaps: where withholding would pay best."""
    deleted, length = (
        rng.choice(CASES, rng.integers(4)),
        rng.choice(["long", "short", "one long", "no weights"]),
    )
    videos = {}
    for key in ((model, case, seed) for model in "abcd" for case in range(CASES) for seed in range(seeds)):
        values = {m: float(rng.choice([0, rng.normal(0.8, 0.02)], p=[0.03, 0.97])) for m in DIMENSIONS}
        if length != "long" and (length, key) != ("one long", ("a", 0, 0)):
            values[CV] = NO_WEIGHTS if length == "no weights" else "single_window"
        if rng.random() < 0.015:
            values = dict.fromkeys(values, str(rng.choice(["missing", "failed", "image_prediction"])))
        if key[1] in deleted and values[ACCURACY] != "missing":
            values[ACCURACY] = DELETED
        videos[key] = values
    return videos


def withhold(videos, key, how):
    for metric, value in videos[key].items():
        # The pipeline finds these two before it opens a video.
        if how == "missing" or value not in (DELETED, NO_WEIGHTS):
            cropped = {"status": "not_applicable", "reason": "conditioning_crop_has_no_foreground"}
            videos[key][metric] = how if how != "crop" else cropped if metric == ACCURACY else value


@pytest.mark.parametrize("how", ["missing", "failed", "image_prediction", "crop"])
def test_withholding_never_raises_a_rank(connection, how):
    rng, ranked, fell = np.random.default_rng(len(how)), 0, 0
    for trial in range(6):
        seeds = 1 + trial % 2
        videos = close_race(rng, seeds)
        counted = [m for m in DIMENSIONS if sum(isinstance(v[m], float) for v in videos.values()) > 1]
        before = ranks_of_a(connection, videos, seeds, counted)
        own = [key for key in videos if key[0] == "a"]
        by_merit = sorted(own, key=lambda key: sum(v for v in videos[key].values() if isinstance(v, float)))
        zeros = [key for key in own if videos[key][ACCURACY] == 0]
        deleted = [key for key in own if videos[key][ACCURACY] == DELETED]
        for chosen in (zeros[:2], by_merit[: rng.integers(1, 12)], [own[0], *deleted[1:]]):
            withheld = copy.deepcopy(videos)
            for key in dict.fromkeys(chosen):
                withhold(withheld, key, how)
            after = ranks_of_a(connection, withheld, seeds, counted)
            assert [board for board in before if after[board] < before[board]] == []
            ranked += sum(1 < before[board] <= after[board] < math.inf for board in before)
            fell += after != before
    assert ranked > 50
    assert fell


def overall(grid, **scope):
    return {row.model: row for row in standings(grid, Scope(**scope)) if row.metric == "overall"}


@pytest.mark.parametrize("common", [False, True])
def test_one_video_and_four_stills_are_not_first(tmp_path, common):
    scores = {"honest": [0.1, 0.2, 0.3, 0.4, 0.5], "stills": ["image_prediction"] * 4 + [0.6]}
    rows = overall(grid_of(tmp_path, {m: {MAGNITUDE: values} for m, values in scores.items()}), common=common)
    assert (rows["honest"].rank, rows["stills"].rank) == (1, 2 if common else None)
    assert (rows["stills"].mean, rows["stills"].coverage, rows["stills"].not_applicable) == (0.6, 0.2, 4)


def test_only_what_is_true_for_every_model_is_free(tmp_path):
    scores = {
        "a": [0.5, DELETED, 0.5, 0.5],
        "lacks weights": [0.9, DELETED, NO_WEIGHTS, NO_WEIGHTS],
        "lacks that case": [0.5, "missing", 0.5, 0.5],
    }
    rows = overall(grid_of(tmp_path, {model: {ACCURACY: values} for model, values in scores.items()}))
    assert [rows[model].coverage for model in scores] == pytest.approx([1, 1 / 3, 3 / 4])
    assert (rows["lacks weights"].cases_excused, rows["lacks weights"].cases_not_applicable) == (1, 2)


def test_one_long_clip_does_not_unrank_everybody(tmp_path):
    short = {MAGNITUDE: [0.5] * 40, CV: ["single_window"] * 40}
    rows = overall(grid_of(tmp_path, {"a": short, "b": short | {CV: [0.9] + ["single_window"] * 39}}))
    assert [(row.rank, row.mean, row.left_out) for row in rows.values()] == [(1, 0.5, CV)] * 2


def test_common_cases_pass_over_a_model_that_would_leave_none_and_name_it(tmp_path):
    scores = {"a": [0.2, 0.4, 0.6, None], "b": [0.1, 0.3, None, None], "few": [None, None, None, 0.9]}
    grid = grid_of(tmp_path, {model: {MAGNITUDE: values} for model, values in scores.items()})
    rows = overall(grid, common=True)
    assert {model: row.mean for model, row in rows.items()} == pytest.approx(
        {"a": 0.3, "few": None, "b": 0.2}
    )
    said = " ".join(notes.caveats(list(rows.values()), Scope(common=True), grid))
    assert "other models share: few." in said
    assert "2 of 4 cases. b has the fewest" in said


def test_a_metric_that_is_not_scored_yet_keeps_its_share_of_overall(tmp_path):
    grid = grid_of(tmp_path, {model: {MAGNITUDE: [0.5, 0.6], ACCURACY: STALE} for model in "ab"})
    assert {row.metric: row.weight for row in standings(grid) if row.level == "metric"} == {
        ACCURACY: 0.5,
        MAGNITUDE: 0.5,
    }

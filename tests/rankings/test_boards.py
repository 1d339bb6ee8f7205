"""Seeds, reference rows, flags, ranges of ranks, and boards beside overall."""

from dataclasses import replace

import numpy as np
import pytest

from tests.rankings.databases import STALE, SUITE, board, build, grid_of, revision
from worldatlas_assets.publishing import ranking_tables as tables
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings import Scope, boards, head_to_head, notes, standings
from worldatlas_assets.rankings.boards import case_scores
from worldatlas_assets.rankings.head_to_head import paired_scores
from worldatlas_assets.rankings.unscored import unscored

ACCURACY, MAGNITUDE, TRAJAN, SPEED = "motion_accuracy", "motion_magnitude", "trajan", "motion_speed"


def on(metric, scores):
    return {model: {metric: list(values)} for model, values in scores.items()}


def test_five_equal_seeds_say_what_one_says(tmp_path):
    once = {"a": [0.4, 0.5, 0.2, 0.6, 0.1, 0.3], "b": [0.1, 0.2, 0.3, 0.1, 0.2, 0.3]}
    five = {model: [(value,) * 5 for value in values] for model, values in once.items()}
    grids = [grid_of(tmp_path / name, on(TRAJAN, scores)) for name, scores in {"1": once, "5": five}.items()]
    single, seeded = (next(head_to_head(grid, "a", ["b"])) for grid in grids)
    assert vars(seeded) == pytest.approx(vars(single))
    assert (seeded.cases, notes.verdict(seeded)) == (6, "cannot be told apart")
    single, seeded = (board(grid, TRAJAN)["a"] for grid in grids)
    assert (seeded.ci_low, seeded.ci_high) == pytest.approx((single.ci_low, single.ci_high))
    assert (notes.seeds(single), notes.seeds(seeded)) == (None, "5 seeds, spread 0.000")


def test_a_seed_that_fails_or_is_absent_is_not_free(tmp_path):
    scores = {
        "all": [(0.2, 0.4), (0.5, 0.9)],
        "failing": [(0.8, "failed"), (0.2, 0.4)],
        "fewer": [(0.9,), (0.9,)],
    }
    rows = board(grid_of(tmp_path, on(TRAJAN, scores)), TRAJAN)
    assert [(row.rank, row.coverage) for row in map(rows.get, scores)] == [(1, 1), (None, 0.75), (None, 0.5)]
    assert (rows["failing"].mean, rows["failing"].rank_score) == pytest.approx((0.55, 0.35))
    assert rows["all"].seed_spread == pytest.approx(np.sqrt((0.02 + 0.08) / 2))
    assert notes.seeds(rows["fewer"]) == "1 of 2 seeds"
    assert rows["fewer"].unranked_because.startswith("2 of its 4 videos are absent")
    with read_results(tmp_path) as connection:
        found = unscored(connection, "preview-1", SUITE, sample_id="case0000")
    assert [(row["model"], row["seed"], row["message"]) for row in found] == [
        ("failing", "1", "It is failed."),
        ("fewer", "absent 1", "It has 1 of the 2 videos that this case asks for."),
    ]


def test_intervals_cover_the_true_mean_of_simulated_seeds(tmp_path):
    rng, trials, cases, seeds = np.random.default_rng(0), 300, 12, 5
    # Each model is one trial. Counting its 60 videos as independent would cover about 65 % of the time.
    scores = rng.normal(0.5, 0.1, (trials, cases, 1)) + rng.normal(0, 0.03, (trials, cases, seeds))
    models = {str(n): map(tuple, trial) for n, trial in enumerate(scores.tolist())}
    rows = board(grid_of(tmp_path, on(TRAJAN, models)), TRAJAN).values()
    assert 0.92 <= np.mean([row.ci_low <= 0.5 <= row.ci_high for row in rows]) <= 0.98
    assert np.mean([row.seed_spread for row in rows]) == pytest.approx(0.03, rel=0.05)
    with read_results(tmp_path) as connection:
        [(most,)] = connection.sql(
            "SELECT max(n) FROM (SELECT count(*) AS n FROM head_to_head GROUP BY metric, model)"
        ).fetchall()
    assert most == 2 * tables.NEIGHBOURS


def test_a_reference_row_changes_nothing_for_the_others(tmp_path):
    rng = np.random.default_rng(0)
    scores = {model: {TRAJAN: rng.random(6).tolist(), MAGNITUDE: ["failed"] * 6} for model in "ab"}
    real = {TRAJAN: [1.0, None, "failed", None, None, None, 0.8, 0.9], MAGNITUDE: [0.5] * 8}
    alone = grid_of(tmp_path / "alone", scores)
    joined = grid_of(tmp_path / "joined", scores | {"real": real}, references=["real"])
    for scope in Scope(), Scope(common=True):
        others = [vars(row) for row in standings(joined, scope) if not row.reference]
        assert others == [pytest.approx(vars(row), abs=1e-12) for row in standings(alone, scope)]
    assert list(head_to_head(joined, "a", ["b"])) == list(head_to_head(alone, "a", ["b"]))
    *_, row = board(joined, TRAJAN).values()
    assert (row.model, notes.rank_label(row), row.unranked_because) == ("real", "ref", None)
    assert (row.mean, row.cases, row.coverage) == (pytest.approx(0.9), 4, 0.75)
    assert next(head_to_head(joined, "real", ["a"])).cases == 1


def test_counts_are_in_cases(tmp_path):
    flagged = {"raw": 0.5, "flags": ["cut", "frozen"]}
    cells = {
        ACCURACY: ["missing", "failed", "masks_manually_deleted", flagged, 0.5],
        MAGNITUDE: ["missing", 0.5, 0.5, flagged, {"raw": 2.5, "flags": ["cut"]}],
    }
    grid = grid_of(tmp_path, {"a": cells})
    row = board(grid, "overall")["a"]
    assert notes.counts(row) == "n = 2, 1 missing, 1 failed, 1 N/A for all"
    assert (row.cases, row.missing, row.flagged, row.flags) == (5, 2, 2, "2 cut, 1 frozen")
    assert (notes.raw(row), notes.raw(board(grid, MAGNITUDE)["a"])) == (None, "1 px/frame")
    with read_results(tmp_path) as connection:
        assert [row["free"] for row in unscored(connection, "preview-1", SUITE, "a")] == [False, False, True]


def test_ranges_of_ranks(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.05, (5, 30))
    means = {"a": 0.801, "b": 0.8, "c": 0.8, "d": 0.5, "e": 0.2}
    scores = {
        m: (mean + row - row.mean()).tolist() for (m, mean), row in zip(means.items(), noise, strict=True)
    }
    rows = board(grid_of(tmp_path, on(TRAJAN, scores)), TRAJAN).values()
    assert list(map(notes.rank_label, rows)) == ["1 ≈", "2 ≈", "2 ≈", "4", "5"]
    assert list(map(notes.rank_range, rows)) == ["1–3", "1–3", "1–3", "4", "5"]
    assert [row.tied_with_best for row in rows] == [True, True, True, False, False]


@pytest.mark.parametrize("scores", [{"a": [0.0] * 3, "b": [0.0] * 3}, {"a": [0.9], "b": [0.1]}])
def test_equal_leaders_and_single_cases_settle_nothing(tmp_path, scores):
    assert (
        list(map(notes.rank_range, board(grid_of(tmp_path, on(TRAJAN, scores)), TRAJAN).values()))
        == ["1–2"] * 2
    )


def test_ranges_hold_the_true_ranks(tmp_path):
    grid = grid_of(tmp_path, on(TRAJAN, {str(n): [0.5] * 40 for n in range(8)}))
    rng, truth, held = np.random.default_rng(0), np.linspace(0.6, 0.46, 8), []
    for _ in range(60):
        scores = truth[:, None] + rng.normal(0, 0.1, grid.scores.shape)
        rows = board(replace(grid, scores=scores), TRAJAN)
        held += [row.rank_best <= int(model) + 1 <= row.rank_worst for model, row in rows.items()]
    assert np.mean(held) >= 0.95


def test_the_fair_board_stands_beside_overall(cli, tmp_path):
    scores = {
        "jitter": {ACCURACY: [0.9, 0.9], MAGNITUDE: [0.8, 0.8], TRAJAN: [0.7, 0.7], SPEED: [0.1, 0.1]},
        "steady": {ACCURACY: [0.5, 0.5], MAGNITUDE: [0.4, 0.4], TRAJAN: [0.3, 0.3], SPEED: [0.6, 0.6]},
    }
    grid = grid_of(tmp_path, scores, official=True)
    assert board(grid, "overall")["jitter"].mean == pytest.approx(0.825)
    assert [board(grid, name)["steady"].weight for name in ("overall", "physics", TRAJAN, "fair")] == [
        1,
        0.5,
        0.25,
        0,
    ]
    result = cli("leaderboard", "-w", tmp_path)
    header, _, first, second = (line.split() for line in result.stdout.splitlines()[1:5])
    assert "fair rank fair" in " ".join(header)
    assert [[row[0], row[1], *row[8:10]] for row in (first, second)] == [
        ["1", "jitter", "2", "0.100"],
        ["2", "steady", "1", "0.600"],
    ]
    assert result.stderr.splitlines() == [
        f"Ranked apart from Overall, and never official: Fair. {notes.MOVES_MORE}",
        "Motion accuracy is half of Overall; Motion magnitude and TRAJAN are each a quarter.",
    ]
    assert (
        "only for the boards outside overall" in cli("leaderboard", "--metric", "fair", "-w", tmp_path).stderr
    )


def test_unlike_formats_offer_the_fair_board_and_a_sample_says_so(cli, tmp_path):
    videos = [{"model": m, "sample_id": "case0000", "width": w, "height": 4} for m, w in (("a", 4), ("b", 8))]
    build(tmp_path, revision(on(MAGNITUDE, {"a": [0.1, 0.2], "b": [0.3, 0.5]}), sample=2, videos=videos))
    for command in ["leaderboard"], ["compare", "a", "b"]:
        result = cli(*command, "-w", tmp_path)
        assert 'boards = ["fair"]' in result.stderr
        assert "sample of 2 cases" in result.stdout


def test_a_comparison_shows_exactly_the_cases_that_it_counts(tmp_path):
    scores = {
        "a": {ACCURACY: [0.9, "failed", "missing"], MAGNITUDE: [0.5, 0.1, "missing"]},
        "b": {ACCURACY: [0.1, 0.9, 0.5], MAGNITUDE: [0.3, 0.8, 0.5]},
    }
    grid = grid_of(tmp_path, scores)
    overall, matchup = boards(grid)[0], next(head_to_head(grid, "a", ["b"]))
    np.testing.assert_allclose(
        paired_scores(grid, Scope(), overall, "a", "b"), [[0.7, 0.1, np.nan], [0.2, 0.8, np.nan]]
    )
    assert (matchup.wins, matchup.losses, matchup.lacking, matchup.opponent_lacking) == (1, 1, 2, 0)
    np.testing.assert_allclose(case_scores(grid, Scope(), overall, partial=True)[0], [0.7, 0.1, np.nan])


def test_a_suite_of_reference_rows_alone_or_of_stale_cells_alone_has_boards(tmp_path):
    scores = on(TRAJAN, {"film": [0.2, 0.4], "phone": [0.5, 0.7]})
    grid = grid_of(tmp_path / "references", scores, references=list(scores))
    assert [(row.model, row.rank) for row in board(grid, "overall").values()] == [
        ("phone", None),
        ("film", None),
    ]
    assert next(head_to_head(grid, "phone", ["film"])).difference == pytest.approx(0.3)
    grid = grid_of(tmp_path / "stale", {"a": {TRAJAN: STALE}, "film": {TRAJAN: STALE}}, references=["film"])
    assert list(map(notes.counts, board(grid, "overall").values())) == ["stale"] * 2


def test_the_fair_protocol_has_both_boards_and_a_plug_in_changes_no_dimension_of_overall(tmp_path):
    grid = grid_of(tmp_path, {"a": {SPEED: [0.2, 0.4], TRAJAN: [0.9, 0.9]}})
    trajan, speed = grid.metrics
    alone = replace(grid, metrics=(trajan._replace(dimension="fair"), speed._replace(in_overall=True)))
    assert [board(alone, name)["a"].mean for name in ("overall", "fair")] == pytest.approx([0.6, 0.6])
    intruding = replace(grid, metrics=(trajan, speed._replace(dimension="physics")))
    assert [board(intruding, name)["a"].mean for name in ("overall", "physics")] == pytest.approx([0.9, 0.9])

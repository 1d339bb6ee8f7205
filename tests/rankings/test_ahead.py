"""All that a board says of who is ahead holds at once, and `compare` agrees with it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.rankings.databases import board, grid_of
from worldatlas_assets.rankings import head_to_head
from worldatlas_assets.rankings.ranks import clear_leads, paired_leads

ONE = np.ones((1, 1))
BOARDS = 1500


def scores(rng, models, cases, skewed=False):
    noise = rng.exponential(1, (models, cases)) if skewed else rng.normal(size=(models, cases))
    return noise + rng.normal(size=cases)


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("cases", [4, 20, 200])
@pytest.mark.parametrize("models", [5, 10, 30])
def test_equal_models_are_seldom_told_apart(models, cases, skewed):
    rng = np.random.default_rng([models, cases])
    false = np.mean(
        [
            clear_leads(paired_leads(scores(rng, models, cases, skewed)[None], ONE)[0], cases).any()
            for _ in range(BOARDS)
        ]
    )
    assert 0.015 <= false <= 0.07


def test_twins_among_unequal_models_are_seldom_told_apart_and_the_rest_more_often_than_by_tukey():
    rng, means, false, ours, tukeys = np.random.default_rng(0), np.arange(10) // 2 * 0.7, 0, 0, 0
    threshold = stats.studentized_range.ppf(0.95, len(means), np.inf) / np.sqrt(2)
    for _ in range(BOARDS):
        leads = paired_leads((scores(rng, len(means), 40) + means[:, None])[None], ONE)[0]
        clear, true = clear_leads(leads, 40), means[:, None] > means
        false, ours, tukeys = (
            false + (clear & ~true).any(),
            ours + (clear & true).sum(),
            tukeys + (leads > threshold).sum(),
        )
    assert false / BOARDS <= 0.07
    assert ours > tukeys


@given(st.integers(0, 2**32))
def test_a_lead_is_the_paired_t_test_of_the_weighted_scores(seed):
    rng, weights = np.random.default_rng(seed), np.array([[0.7, 0.3], [0.0, 1.0]])
    values = rng.random((2, 3, 12))
    values[:, rng.random((3, 12)) < 0.1] = np.nan
    for found, merged in zip(paired_leads(values, weights), np.tensordot(weights, values, 1), strict=True):
        test = stats.ttest_rel(merged[0], merged[2], nan_policy="omit", alternative="greater")
        assert (found[0, 2], -found[2, 0]) == pytest.approx([stats.norm.isf(test.pvalue)] * 2)


@pytest.mark.parametrize("models", [2, 6])
def test_no_board_says_more_than_compare(tmp_path, models):
    rng, claims = np.random.default_rng(models), 0
    for _ in range(8):
        values = {
            f"m{model}": {
                metric: (0.4 + 0.02 * model + rng.normal(0, 0.05, 40)).tolist()
                for metric in ("trajan", "motion_accuracy")
            }
            for model in range(models)
        }
        for lacking in list(values.values())[2::2]:
            lacking["trajan"][rng.integers(40)] = "failed"
        grid = grid_of(tmp_path, values)
        for name in "overall", "trajan":
            rows = board(grid, name)
            for model, ours in rows.items():
                for duel in head_to_head(grid, model, [other for other in rows if other != model]):
                    if duel.metric == name:
                        theirs, ahead = rows[duel.opponent], duel.distinguishable and duel.difference > 0
                        claimed = ours.rank_worst < theirs.rank_best or (
                            ours.rank == 1 and not theirs.tied_with_best
                        )
                        claimed |= ours.clear_of_next is True and theirs.rank == ours.rank + 1
                        assert claimed == ahead if models == 2 else claimed <= ahead
                        claims += claimed
    assert claims > 5


def test_a_lead_that_rests_on_the_others_missing_videos_is_not_called_clear(tmp_path):
    same = [0.1 + 0.0001 * (n % 7) for n in range(380)]
    rows = board(
        grid_of(tmp_path, {"a": {"trajan": same + [1.0] * 20}, "b": {"trajan": same + [None] * 20}}), "trajan"
    )
    assert [(row.rank, row.rank_worst, row.tied_with_best) for row in rows.values()] == [
        (1, 2, True),
        (2, 2, True),
    ]

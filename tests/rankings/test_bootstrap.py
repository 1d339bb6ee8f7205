import numpy as np
import pytest
from scipy import stats

from worldatlas_assets.rankings.bootstrap import estimate

ONE_METRIC = np.ones((1, 1))
TRIALS = 2000


def covered(values, weights, truth):
    _, low, high = estimate(values, weights)
    return ((low <= truth) & (truth <= high)).mean()


@pytest.mark.parametrize("cases", [2, 3, 5, 10, 30, 300])
def test_intervals_cover_a_known_mean(cases):
    values = np.random.default_rng(cases).beta(6, 4, (1, TRIALS, cases))
    assert 0.92 <= covered(values, ONE_METRIC, 0.6) <= 0.97


def test_intervals_cover_the_mean_of_skewed_scores_with_gaps():
    rng = np.random.default_rng(0)
    values = rng.beta(1, 4, (1, TRIALS, 120))
    values[rng.random(values.shape) < 0.5] = np.nan
    assert 0.93 <= covered(values, ONE_METRIC, 0.2) <= 0.97


def test_intervals_cover_a_mean_of_correlated_metrics():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.1, (1, TRIALS, 50)) + rng.normal(
        [[[0.3]], [[0.5]], [[0.7]]], 0.02, (3, TRIALS, 50)
    )
    assert 0.93 <= covered(values, np.array([[0.5, 0.25, 0.25]]), 0.45) <= 0.97


def test_many_cases_give_scipys_percentile_interval():
    values = np.random.default_rng(0).beta(2, 5, 500)
    theirs = stats.bootstrap([values], np.mean, method="percentile", random_state=1).confidence_interval
    _, low, high = estimate(values[None, None], ONE_METRIC)
    assert (low.item(), high.item()) == pytest.approx(theirs, abs=0.05 * (theirs.high - theirs.low))


def test_one_case_has_no_interval_and_none_has_no_mean():
    mean, low, high = estimate(np.array([[[0.5, np.nan], [np.nan, np.nan]]]), ONE_METRIC)
    np.testing.assert_array_equal(mean, [[0.5, np.nan]])
    assert np.isnan([low, high]).all()

"""Ranks, and how sure they are. All that a board says of who is ahead holds at once, at 95 %."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr

from worldatlas_assets.rankings.bootstrap import SEED, TAIL, TIE_DECIMALS, Floats
from worldatlas_assets.rankings.coverage import Mask

DRAWS = 8000
# With more open pairs than this, the threshold is hardly below that for all pairs.
MOST_PAIRS_TO_REDRAW = 300
# With this few cases, each pair's error is so unsure that the pairs are as good as independent.
FEW_CASES = 8
# Sums of squares cancel, and leave rounding errors of about this size.
LEAST_ERROR = 1e-7


class Place(NamedTuple):
    """rankings.sql describes each field."""

    rank: int | None = None
    rank_best: int | None = None
    rank_worst: int | None = None
    clear_of_next: bool | None = None
    tied_with_best: bool | None = None


def paired_leads(values: Floats, weights: Floats) -> Floats:
    """Each model's lead over each other on the cases that both have, in standard normal deviates.

    `values` is (metric, model, case) with NaN for no score, and `weights` is (board, metric). The result is
    (board, model, model), and NaN where there is no evidence. Matrix products give all pairs at once.
    """
    present, values = (~np.isnan(values)).astype(float), np.nan_to_num(values)

    def summed(ours: Floats, has: Floats) -> Floats:
        """Of each model's value less each other's, over the cases that both have."""
        return np.asarray((ours * has) @ has.T - has @ (ours * has).T)

    cases = present @ present.mT
    divisors = np.maximum(cases, 1)
    means = np.array([summed(*each) for each in zip(values, present, strict=True)]) / divisors
    variance = np.zeros((len(weights), *cases.shape[1:]))
    for a, b in np.argwhere(np.triu(weights.T @ weights)):
        has = present[a] * present[b]
        products = (values[a] * values[b] * has) @ has.T - (values[a] * has) @ (values[b] * has).T
        products = products + products.T + means[a] * means[b] * (has @ has.T)
        products -= means[a] * summed(values[b], has) + means[b] * summed(values[a], has)
        share = weights[:, a] * weights[:, b] * (1 if a == b else 2)
        variance += share[:, None, None] * (products / divisors[a] / divisors[b])
    fewest = np.array([cases[row > 0].min(axis=0) for row in weights])
    freedom = np.where(fewest > 1, fewest - 1, np.nan)
    error = np.maximum(np.sqrt(np.maximum(variance, 0) * fewest / freedom), LEAST_ERROR)
    t = np.tensordot(weights, means, 1) / error
    return np.asarray(-np.sign(t) * ndtri(stdtr(freedom, -np.abs(t))))


def clear_leads(leads: Floats, cases: int) -> Mask:
    """Those beyond what the largest lead among equal models would be.

    A step-down max-T test: once some pairs are settled, the rest need only stand out among themselves.
    """
    draws, clear = _equal_models(len(leads)), np.zeros(leads.shape, bool)
    while len((open_pairs := np.nonzero(np.triu(~(clear | clear.T), 1)))[0]):
        if len(open_pairs[0]) > MOST_PAIRS_TO_REDRAW:
            largest = np.ptp(draws, axis=0)
        else:
            largest = np.abs(draws[open_pairs[0]] - draws[open_pairs[1]]).max(axis=0)
        linked, apart = (
            np.quantile(largest, 1 - 2 * TAIL),
            -ndtri((1 - (1 - 2 * TAIL) ** (1 / len(open_pairs[0]))) / 2),
        )
        threshold = linked + (apart - linked) * np.sqrt(FEW_CASES / max(cases, FEW_CASES))
        if not ((found := leads > threshold) & ~clear).any():
            break
        clear |= found
    return clear


def places(scores: Floats, ahead: Mask) -> list[Place]:
    """`scores` are the ranked models' on one board, the best first. `ahead` is (model, model).

    A range reaches each model that this one is not clearly apart from, so ranges that do not meet are a claim
    about just those two models.
    """
    keys = scores.round(TIE_DECIMALS)
    ranks, last_of_tie = 1 + np.searchsorted(-keys, -keys), np.searchsorted(-keys, -keys, "right")
    ahead = ahead & (keys[:, None] > keys)
    close = ~(ahead | ahead.T)
    return [
        Place(
            rank=int(ranks[model]),
            rank_best=int(ranks[close[model]].min()),
            rank_worst=int(last_of_tie[close[model]].max()),
            clear_of_next=bool(ahead[model, model + 1]) if model + 1 < len(keys) else None,
            tied_with_best=bool(close[model, ranks == 1].any()),
        )
        for model in range(len(keys))
    ]


@lru_cache(maxsize=4)
def _equal_models(count: int) -> NDArray[np.float32]:
    """Shaped (model, draw). The difference between two is a standard normal deviate."""
    return np.random.default_rng(SEED).standard_normal((count, DRAWS), np.float32) / np.float32(np.sqrt(2))

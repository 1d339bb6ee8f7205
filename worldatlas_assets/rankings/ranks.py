"""Ranks, and how sure they are."""

from typing import NamedTuple

import numpy as np

from worldatlas_assets.rankings.bootstrap import TIE_DECIMALS, Resampled, ends
from worldatlas_assets.rankings.coverage import Mask


class Place(NamedTuple):
    """rankings.sql describes each field."""

    rank: int | None = None
    rank_best: int | None = None
    rank_worst: int | None = None
    clear_of_next: bool | None = None
    tied_with_best: bool | None = None


def places(rivals: Resampled) -> list[Place]:
    """`rivals` are the ranked models' scores on one board, the best first."""
    keys, shifts = rivals.mean.round(TIE_DECIMALS), rivals.shifts
    if not (count := len(keys)):
        return []

    def ahead(these: slice, those: slice) -> Mask:
        low, _ = ends(shifts[these] - shifts[those])
        return (keys[these] > keys[those]) & ((keys[these] - keys[those] + low).round(TIE_DECIMALS) > 0)

    ranks, last_of_tie = 1 + np.searchsorted(-keys, -keys), np.searchsorted(-keys, -keys, "right")
    clear, tied = ahead(slice(-1), slice(1, None)), ~ahead(slice(1), slice(None))
    if np.isnan(shifts).any():
        best, worst = np.ones_like(ranks), np.full_like(ranks, count)
    else:
        # Sorting each resample costs far less than comparing every pair of models.
        order = np.argsort(-np.ascontiguousarray((keys[:, None] + shifts).T), axis=1)
        resampled = np.empty(order.shape, np.int32)
        np.put_along_axis(resampled, order, np.arange(1, count + 1), axis=1)
        low, high = ends(np.ascontiguousarray(resampled.T))
        best, worst = np.minimum(low.round(), ranks), np.maximum(high.round(), last_of_tie)
    # A range never contradicts the paired intervals against the neighbours and the leader.
    worst[:-1] = np.where(clear, worst[:-1], np.maximum(worst[:-1], last_of_tie[1:]))
    best[1:] = np.where(clear, best[1:], np.minimum(best[1:], ranks[:-1]))
    best[tied], worst[0] = 1, max(worst[0], tied.sum())
    columns = ranks.tolist(), best.astype(int).tolist(), worst.astype(int).tolist()
    return [Place(*row) for row in zip(*columns, [*clear.tolist(), None], tied.tolist(), strict=True)]

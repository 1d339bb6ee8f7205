"""How much of what a model owes has a score. It is read from the rows, one for each video."""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from metric_impl.errors import Status
from metric_impl.recipe import WEIGHTS_UNAVAILABLE
from worldatlas_assets.catalog.owing import REASONS_OF_THE_CASE
from worldatlas_assets.rankings.bootstrap import TIE_DECIMALS, Floats, mean_over_cases

MIN_COVERAGE = 0.95

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Counts = NDArray[np.uint16]


class RowState(IntEnum):
    """A row's status, with the two further states that a ranking must tell apart. Worse ones come later."""

    SCORED = 0
    EXCUSED = 1
    """An N/A that is true for every model, and so costs nothing."""
    NOT_APPLICABLE = 2
    FAILED = 3
    MISSING = 4
    STALE = 5


def row_state(status: str, reason: str | None, counted: bool) -> RowState:
    """Absent weights cost nothing while their metric is not `counted`."""
    free = reason in REASONS_OF_THE_CASE or (reason == WEIGHTS_UNAVAILABLE and not counted)
    return RowState.EXCUSED if free and status == Status.NOT_APPLICABLE else RowState[status.upper()]


def count_rows(states: Indices, places: Indices, shape: tuple[int, ...]) -> Counts:
    """Shaped (state, *shape). `places` are flat indices into `shape`."""
    counts = np.zeros((len(RowState), math.prod(shape)), np.uint16)
    np.add.at(counts.reshape(-1), states * counts.shape[1] + places, np.uint16(1))
    return counts.reshape(len(RowState), *shape)


def scored_shares(counts: Counts) -> Floats:
    """The share of each case's videos that have a score; NaN where the case is not owed."""
    videos = counts.sum(axis=0, dtype=np.float64)
    owed = (videos > 0) & (counts[RowState.EXCUSED] == 0)
    return np.asarray(counts[RowState.SCORED] / np.where(owed, videos, np.nan))


def coverage(shares: Floats) -> Floats:
    """Every case weighs the same, however many seeds it has. NaN where nothing is owed."""
    return mean_over_cases(shares).round(TIE_DECIMALS)

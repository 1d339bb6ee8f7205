"""What a model owes, and how much of it has a score.

Nothing that a model does may shrink what it owes, or it could gain by withholding its worst videos.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metric_impl.recipe import WEIGHTS_UNAVAILABLE
from worldatlas_assets.rankings.bootstrap import TIE_DECIMALS, Floats, mean_over_cases, optional

MIN_COVERAGE = 0.95
# The reasons for an N/A that lie in the case, whichever model made the video.
REASONS_OF_THE_CASE = ("masks_manually_deleted", "no_input_image")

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


class Rows(NamedTuple):
    """Rows of scores, by their positions in a grid."""

    metric: Indices
    model: Indices
    case: Indices
    outcome: Indices
    outcomes: Sequence[tuple[str, str | None]]
    """Each is a status and a reason."""


def row_states(rows: Rows, shape: tuple[int, int, int], ranked: Mask) -> Indices:
    def where_reason_in(*reasons: str) -> Mask:
        return np.array([reason in reasons for _, reason in rows.outcomes], bool)[rows.outcome]

    states = np.array([RowState[status.upper()] for status, _ in rows.outcomes], np.intp)[rows.outcome]
    scored, counted = np.zeros(shape[::2], bool), (states == RowState.SCORED) & ranked[rows.model]
    scored[rows.metric[counted], rows.case[counted]] = True
    # One score shows that an excuse is not true for every model.
    free = where_reason_in(*REASONS_OF_THE_CASE) & ~scored[rows.metric, rows.case]
    free |= where_reason_in(WEIGHTS_UNAVAILABLE) & np.isin(rows.metric, rows.metric[counted], invert=True)
    states[free & (states == RowState.NOT_APPLICABLE)] = RowState.EXCUSED
    return states


def count_videos(rows: Rows, states: Indices, metrics: int, owed: Indices) -> Counts:
    """Shaped (state, metric, model, case). `owed` is (model, case), and what has no row is missing."""
    counts = np.zeros((len(RowState), metrics, *owed.shape), np.uint16)
    places = np.ravel_multi_index((states, rows.metric, rows.model, rows.case), counts.shape)
    np.add.at(counts.reshape(-1), places, np.uint16(1))
    counts[RowState.MISSING] += np.maximum(owed - counts.sum(axis=0, dtype=np.intp), 0).astype(np.uint16)
    return counts


def scored_shares(counts: Counts) -> Floats:
    """The share of each case's videos that have a score; NaN where the case is not owed."""
    videos = counts.sum(axis=0, dtype=np.float64)
    owed = (videos > 0) & (counts[RowState.EXCUSED] == 0)
    return np.asarray(counts[RowState.SCORED] / np.where(owed, videos, np.nan))


def coverage(shares: Floats) -> Floats:
    """Every case weighs the same, however many seeds it has. NaN where nothing is owed."""
    return mean_over_cases(shares).round(TIE_DECIMALS)


def cell_coverage(
    rows: Sequence[dict[str, Any]], seeds: Mapping[str, int] | None = None
) -> tuple[float | None, list[dict[str, Any]]]:
    """The coverage of one cell, and the rows that lower it. `seeds` says how many videos each case owes."""
    seeds = seeds or {}
    cases = {name: n for n, name in enumerate(dict.fromkeys([*seeds, *(row["sample_id"] for row in rows)]))}
    first, positions = np.zeros(len(rows), np.intp), [cases[row["sample_id"]] for row in rows]
    outcomes = [(row["status"], row["reason"]) for row in rows]
    placed = Rows(first, first, np.array(positions, np.intp), np.arange(len(rows)), outcomes)
    states = row_states(placed, (1, 1, len(cases)), np.ones(1, bool))
    owed = np.array([[seeds.get(name, 0) for name in cases]], np.intp)
    share = coverage(scored_shares(count_videos(placed, states, 1, owed))).item()
    lowering = [row for row, state in zip(rows, states, strict=True) if state > RowState.EXCUSED]
    return optional(share), lowering

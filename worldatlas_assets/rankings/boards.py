"""What can be ranked: each metric, each dimension, and overall."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worldatlas_assets.rankings.bootstrap import Floats
from worldatlas_assets.rankings.coverage import RowState
from worldatlas_assets.rankings.grid import ALL_CASES, Grid, Scope

OVERALL = "overall"


class Board(NamedTuple):
    level: str
    """metric, dimension or overall."""
    name: str
    title: str
    members: list[int]
    """Indices of the grid's metrics that belong to it, left-out ones included."""
    weights: Floats
    """Each of the grid's metrics' share of the mean."""
    left_out: list[str]
    official: bool
    in_pixels_per_frame: bool
    in_overall: bool

    @property
    def counted(self) -> list[int]:
        return [member for member in self.members if self.weights[member] > 0]


def boards(grid: Grid, scope: Scope = ALL_CASES) -> list[Board]:
    """Overall, then the dimensions, then the metrics."""
    # Within a filter, a metric may apply to none of the cases.
    owed = grid.cases_in(scope) & grid.owed
    excused = grid.counts[RowState.EXCUSED][:, ~grid.references].any(axis=1)[:, owed]
    usable = grid.counted & ~(excused.all(axis=1) & owed.any())
    dimensions: dict[str, list[int]] = {}
    for index, metric in enumerate(grid.metrics):
        members = dimensions.setdefault(metric.dimension, [])
        # A metric outside overall never changes a dimension of it. Those inside come first.
        if not members or grid.metrics[members[0]].in_overall == metric.in_overall:
            members.append(index)

    def board(level: str, name: str, title: str, groups: Sequence[list[int]]) -> Board:
        members = [member for group in groups for member in group]
        usable_groups = [[member for member in group if usable[member]] for group in groups]
        # With no score anywhere, everything counts and every model shows what it lacks.
        counted_groups = [group for group in usable_groups if group] or groups
        weights = np.zeros(len(grid.metrics))
        for group in counted_groups:
            weights[group] = 1 / len(group) / len(counted_groups)
        counted = [grid.metrics[member] for member in members if weights[member]]
        left_out = [m for m in members if not weights[m]]
        return Board(
            level=level,
            name=name,
            title=title,
            members=members,
            weights=weights,
            left_out=[grid.metrics[member].name for member in left_out],
            official=all(metric.official for metric in counted),
            in_pixels_per_frame=any(metric.in_pixels_per_frame for metric in counted),
            in_overall=counted[0].in_overall,
        )

    headline = [members for members in dimensions.values() if grid.metrics[members[0]].in_overall]
    taken = {OVERALL, *(metric.name for metric in grid.metrics)}
    return [
        *([board(OVERALL, OVERALL, "Overall", headline)] if headline else []),
        *(
            board("dimension", name, name.replace("_", " ").capitalize(), [members])
            for name, members in dimensions.items()
            if name not in taken
        ),
        *(
            # A board shows scores, and "Physical FPS error 0.856" would read as a large error.
            board("metric", metric.name, metric.title + " score" * metric.lower_is_better, [[index]])
            for index, metric in enumerate(grid.metrics)
        ),
    ]


def beside_overall(every: Sequence[Board]) -> list[Board]:
    """The boards whose ranks stand next to the overall rank, such as fair."""
    return [board for board in every if board.level == "dimension" and not board.in_overall]


def case_scores(grid: Grid, scope: Scope, board: Board, partial: bool = False) -> Floats:
    """Shaped (model, case in scope). NaN where any of the board's metrics has no score.

    With `partial`, such a case gets the weighted mean of those that have one.
    """
    scores = grid.scores_in(scope)[board.counted]
    weights = board.weights[board.counted]
    merged = weighted_mean(scores, weights) if partial else np.tensordot(weights, scores, 1)
    return np.where(grid.stale_in(board.members)[:, None], np.nan, merged)


def weighted_mean(scores: Floats, weights: Floats) -> Floats:
    """Over the first axis, passing over NaN."""
    present = ~np.isnan(scores)
    total = np.tensordot(weights, present, 1)
    return np.asarray(np.tensordot(weights, np.where(present, scores, 0), 1) / np.where(total, total, np.nan))

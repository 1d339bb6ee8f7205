"""What can be ranked: each metric, each dimension, and overall."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metric_impl.registry import load_registry
from worldatlas_assets.results.rankings.grid import ALL_CASES, Grid, Scope

OVERALL = "overall"


class Board(NamedTuple):
    level: str
    """metric, dimension or overall."""
    name: str
    members: list[int]
    """Indices of the grid's metrics that belong to it, left-out ones included."""
    weights: NDArray[np.float64]
    """Each of the grid's metrics' share of the mean."""
    left_out: list[str]
    official: bool
    in_pixels_per_frame: bool

    @property
    def counted(self) -> list[int]:
        return [member for member in self.members if self.weights[member] > 0]


def boards(grid: Grid, scope: Scope = ALL_CASES) -> list[Board]:
    """Overall, then the dimensions, then the metrics."""
    chosen = grid.cases_in(scope)
    has_scores = [not np.isnan(scores[:, chosen]).all() for scores in grid.scores]
    dimensions: dict[str, list[int]] = {}
    for index, metric in enumerate(grid.metrics):
        dimensions.setdefault(metric.dimension, []).append(index)

    def board(level: str, name: str, groups: Sequence[list[int]]) -> Board:
        members = [member for group in groups for member in group]
        scored_groups = [[member for member in group if has_scores[member]] for group in groups]
        # With no score anywhere, everything counts and every model shows the gap.
        counted_groups = [group for group in scored_groups if group] or groups
        weights = np.zeros(len(grid.metrics))
        for group in counted_groups:
            weights[group] = 1 / len(group) / len(counted_groups)
        counted = [grid.metrics[member] for member in members if weights[member]]
        left_out = [m for m in members if not weights[m] and not grid.stale[m].all()]
        return Board(
            level=level,
            name=name,
            members=members,
            weights=weights,
            left_out=[grid.metrics[member].name for member in left_out],
            official=all(metric.official for metric in counted),
            in_pixels_per_frame=any(
                metric.name in load_registry().metrics
                and load_registry().metrics[metric.name].in_pixels_per_frame
                for metric in counted
            ),
        )

    if not grid.metrics:
        return []
    return [
        board(OVERALL, OVERALL, list(dimensions.values())),
        *(board("dimension", name, [members]) for name, members in dimensions.items()),
        *(board("metric", metric.name, [[index]]) for index, metric in enumerate(grid.metrics)),
    ]


def case_scores(grid: Grid, scope: Scope, board: Board) -> NDArray[np.float64]:
    """Shaped (model, case in scope); NaN where a metric that the board needs has no score."""
    scores = np.tensordot(board.weights[board.counted], grid.scores_in(scope)[board.counted], 1)
    return np.where(grid.stale_in(board.members)[:, None], np.nan, scores)

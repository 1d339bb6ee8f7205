"""Means, intervals, coverage and ranks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from worldatlas_assets.results.rankings import figures
from worldatlas_assets.results.rankings.boards import Board, boards
from worldatlas_assets.results.rankings.bootstrap import Estimate, Floats, estimate, optional
from worldatlas_assets.results.rankings.grid import ALL_CASES, Grid, RowState, Scope, unlike

MIN_COVERAGE = 0.95
# Sums of the same scores in another order differ in their last bits, which must not break a tie.
TIE_DECIMALS = 12


@dataclass(frozen=True)
class Standing:
    """One model's place on one board. tables.sql describes each field."""

    suite: str
    level: str
    metric: str
    model: str
    rank: int | None
    mean: float | None
    ci_low: float | None
    ci_high: float | None
    coverage: float | None
    rank_score: float | None
    clear_of_next: bool | None
    unranked_because: str | None
    cases_used: int
    scored: int
    not_applicable: int
    failed: int
    missing: int
    stale: int
    left_out: str | None
    video_format: str | None
    unlike_formats: bool
    official: bool
    protocol: str
    revision: str


class _Tally:
    """What every board of one scope shares. Arrays are shaped (metric, model, ...)."""

    def __init__(self, grid: Grid, scope: Scope) -> None:
        chosen = grid.cases_in(scope)
        states = grid.states[..., chosen]
        self.grid, self.scope = grid, scope
        self.scores = grid.scores_in(scope)
        self.counts = {state: (states == state).sum(axis=2) for state in RowState}
        self.used = (~np.isnan(self.scores)).sum(axis=2)
        self.video_formats = [grid.usual_format(model) for model in range(len(grid.models))]
        self.unlike_formats = unlike(grid.formats[:, chosen])
        applicable = chosen.sum() - self.counts[RowState.NOT_APPLICABLE] - self.counts[RowState.NO_WEIGHTS]
        self.coverage = self.counts[RowState.SCORED] / np.where(applicable, applicable, np.nan)
        # Failed and missing cases earn nothing, so dropping a case can only lower this.
        owed = self.used if scope.common else applicable
        self.sure_means = np.nansum(self.scores, axis=2) / np.maximum(owed, 1)

    def why_unranked(self, board: Board, model: int) -> str | None:
        names = [metric.name for metric in self.grid.metrics]
        if stale := [names[metric] for metric in board.members if self.grid.stale[metric, model]]:
            return f"{stale[0]} is stale" if len(stale) == 1 else f"{len(stale)} of its metrics are stale"
        for metric in sorted(board.counted, key=lambda metric: np.nan_to_num(self.coverage[metric, model])):
            coverage = self.coverage[metric, model]
            if self.counts[RowState.NO_WEIGHTS][metric, model]:
                return f"no weights were available for {names[metric]}"
            if np.isnan(coverage):
                return f"{names[metric]} applies to none of its videos"
            if coverage < MIN_COVERAGE and not (self.scope.common and coverage > 0):
                share, limit = map(figures.coverage, (coverage, MIN_COVERAGE))
                return f"{names[metric]} covers {share}, under {limit}"
            if not self.used[metric, model]:
                return f"the models have no case in common for {names[metric]}"
        return None


def standings(grid: Grid, scope: Scope = ALL_CASES) -> list[Standing]:
    """Every board of the suite, in the order of `boards`, each with its best model first."""
    every = boards(grid, scope)
    if not every:
        return []
    tally = _Tally(grid, scope)
    estimates = estimate(tally.scores, np.array([board.weights for board in every]))
    return [
        standing
        for index, board in enumerate(every)
        for standing in _board(tally, board, Estimate(*(part[index] for part in estimates)))
    ]


def _board(tally: _Tally, board: Board, estimates: Estimate) -> Iterator[Standing]:
    grid, counted = tally.grid, board.counted
    models = range(len(grid.models))
    stale = grid.stale_in(board.members)
    gap = stale | np.isnan(estimates.mean)
    mean, low, high = (np.where(gap, np.nan, np.clip(part, 0, 1)) for part in estimates)
    rank_scores = np.where(gap, np.nan, board.weights @ tally.sure_means)
    keys = np.nan_to_num(rank_scores, nan=-1).round(TIE_DECIMALS)
    reasons = [tally.why_unranked(board, model) for model in models]
    order = sorted(models, key=lambda model: (reasons[model] is not None, -keys[model]))
    ranked = [model for model in order if reasons[model] is None]
    clear = dict(zip(ranked, _clear_of_next(tally.scores, board, ranked), strict=False))
    coverage = np.where(stale, 0, np.fmin.reduce(tally.coverage[counted]))
    counts = {state: tally.counts[state][counted].sum(axis=0) for state in RowState}
    for model in order:
        yield Standing(
            suite=grid.suite,
            level=board.level,
            metric=board.name,
            model=grid.models[model],
            rank=None if reasons[model] else 1 + int((keys[ranked] > keys[model]).sum()),
            mean=optional(mean[model]),
            ci_low=optional(low[model]),
            ci_high=optional(high[model]),
            coverage=optional(coverage[model]),
            rank_score=optional(rank_scores[model]),
            clear_of_next=clear.get(model),
            unranked_because=reasons[model],
            cases_used=int(tally.used[counted, model].min()),
            scored=int(counts[RowState.SCORED][model]),
            not_applicable=int(counts[RowState.NOT_APPLICABLE][model] + counts[RowState.NO_WEIGHTS][model]),
            failed=int(counts[RowState.FAILED][model]),
            missing=int(counts[RowState.MISSING][model]),
            stale=int(tally.counts[RowState.STALE][board.members, model].sum()),
            left_out=", ".join(board.left_out) or None,
            video_format=tally.video_formats[model],
            unlike_formats=board.in_pixels_per_frame and tally.unlike_formats,
            official=board.official,
            protocol=grid.protocol,
            revision=grid.revision,
        )


def _clear_of_next(scores: Floats, board: Board, ranked: list[int]) -> list[bool]:
    if len(ranked) < 2:
        return []
    counted = scores[board.counted]
    leads = estimate(counted[:, ranked[:-1]] - counted[:, ranked[1:]], board.weights[None, board.counted])
    return [bool(low > 0) for low in leads.low[0].round(TIE_DECIMALS)]

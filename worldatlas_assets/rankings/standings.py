"""Means, intervals, coverage and ranks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldatlas_assets.rankings import causes
from worldatlas_assets.rankings.boards import OVERALL, Board, boards
from worldatlas_assets.rankings.bootstrap import (
    RESAMPLES,
    TIE_DECIMALS,
    Floats,
    Resampled,
    mean_over_cases,
    optional,
    resample,
)
from worldatlas_assets.rankings.causes import Cause
from worldatlas_assets.rankings.coverage import MIN_COVERAGE, RowState, coverage
from worldatlas_assets.rankings.grid import ALL_CASES, NOT_OWED, Grid, Scope, unlike
from worldatlas_assets.rankings.ranks import Place, places

Columns = dict[str, list[Any]]
"""Some fields of `Standing`, each with a value for every model."""


@dataclass(frozen=True)
class Standing:
    """One model's place on one board. rankings.sql describes each field."""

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
    rank_best: int | None
    rank_worst: int | None
    tied_with_best: bool | None
    cause: str | None
    reference: bool
    cases: int
    cases_excused: int
    cases_not_applicable: int
    cases_failed: int
    cases_missing: int
    seeds: float | None
    seeds_owed: float | None
    seed_spread: float | None
    flagged: int
    flags: str | None
    raw_mean: float | None
    unit: str | None
    weight: float
    sample: int | None


def standings(grid: Grid, scope: Scope = ALL_CASES) -> list[Standing]:
    """Every board, in the order of `boards`: the best model first, then the unranked, then reference rows."""
    if not (every := boards(grid, scope)):
        return []
    tally = _Tally(grid, scope, every)
    return [standing for index in range(len(every)) for standing in tally.board(index)]


class _Tally:
    """What every board of one scope shares. Arrays are shaped (metric, model, ...)."""

    def __init__(self, grid: Grid, scope: Scope, every: list[Board]) -> None:
        self.grid, self.scope, self.every = grid, scope, every
        self.chosen = chosen = grid.cases_in(scope)
        scores, earned = grid.scores_in(scope), grid.earned.compress(chosen, axis=2)
        absent = np.isnan(scores)
        self.means = self._resampled(scores)
        # Ranks rest on all that a model owes, with common cases too, so withholding can only lower them.
        complete = np.array_equal(scores, earned, equal_nan=True)
        self.earned = self.means if complete else self._resampled(earned)
        self.estimates = self.means.estimate()
        self.raw_means = mean_over_cases(np.where(absent, np.nan, grid.raws.compress(chosen, axis=2)))
        self.used = (~absent).sum(axis=2)
        self.coverage = coverage(grid.shares.compress(chosen, axis=2))
        self.counts = grid.counts.compress(chosen, axis=3).sum(axis=3, dtype=np.intp)
        self.states = grid.states.compress(chosen, axis=2)
        self.flags = {name: found.compress(chosen, axis=2) for name, found in grid.flags.items()}
        self.unlike_formats = unlike(grid.formats[grid.deciding][:, chosen])

    def _resampled(self, values: Floats) -> Resampled:
        """Reference rows apart, since cases of their own would change everybody's resamples."""
        weights, references = np.array([board.weights for board in self.every]), self.grid.references
        mean = np.empty((len(weights), len(references)))
        shifts = np.empty((*mean.shape, RESAMPLES), np.float32)
        owed = self.grid.owed[self.chosen]
        for models, cases in (~references, owed), (references, np.ones_like(owed)):
            if models.any():
                mean[:, models], shifts[:, models] = resample(values[:, models].compress(cases, 2), weights)
        return Resampled(mean, shifts)

    def board(self, index: int) -> Iterator[Standing]:
        grid, board = self.grid, self.every[index]
        counted, models = board.counted, range(len(grid.models))
        stale = grid.stale_in(board.members)
        gap = stale | np.isnan(self.estimates.mean[index])
        mean, low, high = (np.where(gap, np.nan, np.clip(part[index], 0, 1)) for part in self.estimates)
        rank_scores = np.where(gap | grid.references, np.nan, self.earned.mean[index])
        keys = np.nan_to_num(np.where(grid.references, mean, rank_scores), nan=-1).round(TIE_DECIMALS)
        why = [Cause() if grid.references[model] else self._cause(board, model) for model in models]
        order = sorted(models, key=lambda m: (grid.references[m], why[m].cause is not None, -keys[m]))
        ranked = [model for model in order if not (why[model].cause or grid.references[model])]
        rivals = Resampled(rank_scores[ranked], self.earned.shifts[index, ranked])
        placed = dict(zip(ranked, places(rivals), strict=True))

        covered = np.where(stale, 0, np.fmin.reduce(self.coverage[counted]))
        columns = self._counts(board) | self._flags(board)
        spread, single = self._seed_spread(board), counted[0] if board.level == "metric" else None
        overall = self.every[0]
        weight = overall.weights[board.members].sum() if overall.name == OVERALL else 0
        for model in order:
            yield Standing(
                suite=grid.suite,
                level=board.level,
                metric=board.name,
                model=grid.models[model],
                **placed.get(model, Place())._asdict(),
                **why[model]._asdict(),
                mean=optional(mean[model]),
                ci_low=optional(low[model]),
                ci_high=optional(high[model]),
                coverage=optional(covered[model]),
                rank_score=optional(rank_scores[model]),
                **{name: column[model] for name, column in columns.items()},
                left_out=", ".join(board.left_out) or None,
                video_format=grid.usual_formats[model],
                unlike_formats=board.in_pixels_per_frame and self.unlike_formats,
                official=board.official,
                protocol=grid.protocol,
                revision=grid.revision,
                reference=bool(grid.references[model]),
                seed_spread=None if gap[model] else optional(spread[model]),
                raw_mean=None if single is None else optional(self.raw_means[single, model]),
                unit=None if single is None else grid.metrics[single].unit,
                weight=round(float(weight), TIE_DECIMALS),
                sample=grid.sample,
            )

    def _counts(self, board: Board) -> Columns:
        counted = board.counted
        by_metric, worst = self.counts[:, counted], self.states[counted].max(axis=0)
        rows, cases = by_metric.sum(axis=1), (worst != NOT_OWED).sum(axis=1)
        attempted = (self.grid.counts[: RowState.MISSING, counted].any(axis=(0, 1)) & self.chosen).sum(axis=1)
        whole = {
            "scored": rows[RowState.SCORED],
            "not_applicable": rows[RowState.NOT_APPLICABLE] + rows[RowState.EXCUSED],
            "failed": rows[RowState.FAILED],
            "missing": rows[RowState.MISSING],
            "stale": self.counts[RowState.STALE, board.members].sum(axis=0),
            "cases": cases,
            "cases_used": self.used[counted].min(axis=0),
            "cases_excused": (worst == RowState.EXCUSED).sum(axis=1),
            "cases_not_applicable": (worst == RowState.NOT_APPLICABLE).sum(axis=1),
            "cases_failed": (worst == RowState.FAILED).sum(axis=1),
            "cases_missing": (worst == RowState.MISSING).sum(axis=1),
        }

        def per_case(counts: NDArray[np.intp], cases: NDArray[np.intp]) -> list[float | None]:
            return list(map(optional, counts.sum(axis=0).max(axis=0) / np.where(cases, cases, np.nan)))

        return {name: column.tolist() for name, column in whole.items()} | {
            "seeds": per_case(by_metric[: RowState.MISSING], attempted),
            "seeds_owed": per_case(by_metric, cases),
        }

    def _flags(self, board: Board) -> Columns:
        flags = {name: found[board.counted].any(axis=0) for name, found in self.flags.items()}
        flagged = np.any([np.zeros(self.states.shape[1:], bool), *flags.values()], axis=0).sum(axis=1)
        counts = {name: found.sum(axis=1) for name, found in flags.items()}
        listed = (
            ", ".join(f"{count[model]} {name}" for name, count in counts.items() if count[model])
            for model in range(len(flagged))
        )
        return {"flagged": flagged.tolist(), "flags": [text or None for text in listed]}

    def _cause(self, board: Board, model: int) -> Cause:
        grid = self.grid
        if stale := [grid.metrics[metric].name for metric in board.members if grid.stale[metric, model]]:
            return causes.staleness(stale)
        shares = np.fmax(self.coverage[board.counted, model], 0)
        metric = board.counted[shares.argmin()]
        if shares.min() < MIN_COVERAGE and not (self.scope.common and shares.min() > 0):
            return causes.shortfall(grid, self.chosen, metric, model, shares.min())
        for metric in board.counted:
            if not self.used[metric, model]:
                name = grid.metrics[metric].name
                return Cause(causes.NO_CASES, f"the models have no case in common for {name}")
        return Cause()

    def _seed_spread(self, board: Board) -> Floats:
        """Per model: the standard deviation of the score among one case's seeds, pooled over cases."""
        seeds, shape = self.grid.seeds, self.grid.formats.shape
        scores = board.weights[board.counted] @ seeds.scores[board.counted]
        whole = ~np.isnan(scores) & self.chosen[seeds.case]
        scores, model = scores[whole], seeds.model[whole]
        _, case, sizes = np.unique(
            model * shape[1] + seeds.case[whole], return_inverse=True, return_counts=True
        )
        squares = (scores - (np.bincount(case, scores) / sizes)[case]) ** 2
        freedom = np.bincount(model, 1 - 1 / sizes[case], shape[0])
        return np.asarray(np.sqrt(np.bincount(model, squares, shape[0]) / np.where(freedom, freedom, np.nan)))

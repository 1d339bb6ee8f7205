"""Means, intervals, coverage and ranks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldatlas_assets.rankings import causes
from worldatlas_assets.rankings.boards import OVERALL, Board, boards
from worldatlas_assets.rankings.bootstrap import (
    TIE_DECIMALS,
    Estimate,
    Floats,
    estimate,
    mean_over_cases,
    optional,
)
from worldatlas_assets.rankings.causes import Cause
from worldatlas_assets.rankings.coverage import MIN_COVERAGE, Mask, RowState, coverage
from worldatlas_assets.rankings.grid import ALL_CASES, NOT_OWED, Grid, Scope, unlike
from worldatlas_assets.rankings.head_to_head import Duels
from worldatlas_assets.rankings.ranks import Place, clear_leads, paired_leads, places

# No end of a bootstrap interval lies this many standard errors from its mean.
BEYOND_DOUBT = 3.3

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
    read_as: str | None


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
        absent, self.weights = np.isnan(scores), np.array([board.weights for board in every])
        self.estimates = self._estimates(scores)
        # Ranks rest on all that a model owes, with common cases too, so withholding can only lower them.
        self.rank_scores = self.weights @ np.nan_to_num(mean_over_cases(earned))
        self.duels = Duels(grid, scope._replace(common=False))
        self.leads = self.scored_leads = paired_leads(earned, self.weights)
        if not np.array_equal(self.duels.scores, earned, equal_nan=True):
            self.scored_leads = paired_leads(self.duels.scores, self.weights)
        self.raw_means = mean_over_cases(np.where(absent, np.nan, grid.raws.compress(chosen, axis=2)))
        self.used = (~absent).sum(axis=2)
        self.coverage = coverage(grid.shares.compress(chosen, axis=2))
        self.counts = grid.counts.compress(chosen, axis=3).sum(axis=3, dtype=np.intp)
        self.states = grid.states.compress(chosen, axis=2)
        self.flags = {name: found.compress(chosen, axis=2) for name, found in grid.flags.items()}
        self.unlike_formats = unlike(grid.formats[~grid.references][:, chosen])

    def _estimates(self, scores: Floats) -> Estimate:
        """Reference rows apart, since cases of their own would change everybody's resamples."""
        references, owed = self.grid.references, self.grid.owed[self.chosen]
        parts = np.empty((len(Estimate._fields), len(self.weights), len(references)))
        for models, cases in (~references, owed), (references, np.ones_like(owed)):
            if models.any():
                parts[:, :, models] = estimate(scores[:, models].compress(cases, 2), self.weights)
        return Estimate(*parts)

    def _ahead(self, index: int, ranked: list[int]) -> Mask:
        """Shaped (ranked, ranked). No model is ahead here unless `compare` says so too."""
        pairs = np.ix_(ranked, ranked)
        leads, scored = self.leads[index][pairs], self.scored_leads[index][pairs]
        # Two models with all their scores make just one comparison, which is that of `compare`.
        alone = len(ranked) == 2 and np.allclose(leads, scored)
        ahead: Mask = (leads > 0 if alone else clear_leads(leads, int(self.grid.owed[self.chosen].sum()))) & (
            scored > 0
        )
        doubtful = ahead & (scored < BEYOND_DOUBT)
        for ours in np.flatnonzero(doubtful.any(axis=1)):
            theirs = np.flatnonzero(doubtful[ours])
            ahead[ours, theirs] = self.duels.is_ahead(ranked[ours], [ranked[at] for at in theirs], index)
        return ahead

    def board(self, index: int) -> Iterator[Standing]:
        grid, board = self.grid, self.every[index]
        counted, models = board.counted, range(len(grid.models))
        stale = grid.stale_in(board.members)
        mean, low, high = (np.where(stale, np.nan, np.clip(part[index], 0, 1)) for part in self.estimates)
        lacking = stale | ~(self.coverage[counted] > 0).all(axis=0)
        rank_scores = np.where(lacking | grid.references, np.nan, self.rank_scores[index])
        keys = np.nan_to_num(np.where(grid.references, mean, rank_scores), nan=-1).round(TIE_DECIMALS)
        why = [Cause() if grid.references[model] else self._cause(board, model) for model in models]
        order = sorted(models, key=lambda m: (grid.references[m], why[m].cause is not None, -keys[m]))
        ranked = [model for model in order if not (why[model].cause or grid.references[model])]
        placed = dict(zip(ranked, places(rank_scores[ranked], self._ahead(index, ranked)), strict=True))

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
                seed_spread=None if np.isnan(mean[model]) else optional(spread[model]),
                raw_mean=None if single is None else optional(self.raw_means[single, model]),
                unit=None if single is None else grid.metrics[single].unit,
                weight=round(float(weight), TIE_DECIMALS),
                sample=grid.sample,
                read_as=grid.read_as.get(grid.models[model]),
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

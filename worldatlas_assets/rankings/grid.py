"""One suite's scores under one revision, as arrays with one value for each case."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldatlas_assets.rankings.bootstrap import Floats
from worldatlas_assets.rankings.coverage import Counts, Indices, Mask, RowState, scored_shares

NOT_OWED = -1


class Scope(NamedTuple):
    """Which of a suite's cases count."""

    common: bool = False
    style: str | None = None
    motion_category: str | None = None


ALL_CASES = Scope()


class GridMetric(NamedTuple):
    name: str
    dimension: str
    official: bool
    in_overall: bool
    title: str
    unit: str
    summary: str
    in_pixels_per_frame: bool
    lower_is_better: bool
    """Of its raw values. A higher score is always better."""
    aliases: list[str]
    recalibrated: bool


class UnscoredRows(NamedTuple):
    """The rows that have no score."""

    places: Indices
    """Flat indices into (metric, model, case), in order."""
    outcome: Indices
    outcomes: Sequence[tuple[str, str | None]]
    """Each is a status and a reason."""


class Seeds(NamedTuple):
    """Each video's own scores, for the spread among seeds. Empty where no video has a seed."""

    model: Indices
    case: Indices
    scores: Floats
    """Shaped (metric, video); NaN where there is none."""


@dataclass(frozen=True)
class Grid:
    revision: str
    protocol: str
    suite: str
    sample: int | None
    metrics: tuple[GridMetric, ...]
    models: tuple[str, ...]
    references: Mask
    """Per model."""
    sample_ids: NDArray[np.object_]
    """Per case, like the next three."""
    styles: NDArray[np.object_]
    motion_categories: NDArray[np.object_]
    owed: Mask
    """False for a case with 0 seeds."""
    scores: Floats
    """Normalized and averaged over seeds, shaped (metric, model, case); NaN where there is no score."""
    raws: Floats
    """Shaped like `scores`, as is each flag."""
    flags: Mapping[str, Mask]
    unscored: UnscoredRows
    counted: Mask
    """Per metric: whether it enters its dimension and overall."""
    counts: Counts
    """Of videos, shaped (state, metric, model, case)."""
    seeds: Seeds
    stale: Mask
    """Shaped (metric, model)."""
    formats: NDArray[np.int32]
    """Indices into `format_names`, shaped (model, case); -1 where unknown."""
    format_names: tuple[str, ...]
    read_as: Mapping[str, str]
    """By model, for those that have such settings."""

    @cached_property
    def shares(self) -> Floats:
        return scored_shares(self.counts)

    @cached_property
    def earned(self) -> Floats:
        """Like `scores`, with a video that has no score earning nothing. NaN where the case is not owed."""
        return np.where(np.isnan(self.scores), 0, self.scores) * self.shares

    @cached_property
    def states(self) -> NDArray[np.int8]:
        """That of each case's worst video, shaped like `scores`."""
        states = np.full(self.scores.shape, NOT_OWED, np.int8)
        for state in RowState:
            states[self.counts[state] > 0] = state
        states[self.counts[RowState.EXCUSED] > 0] = RowState.EXCUSED
        return states

    @cached_property
    def usual_formats(self) -> list[str | None]:
        known = (formats[formats >= 0] for formats in self.formats)
        return [self.format_names[np.bincount(each).argmax()] if each.size else None for each in known]

    def cases_in(self, scope: Scope) -> Mask:
        chosen = np.ones(len(self.sample_ids), bool)
        if scope.style is not None:
            chosen &= self.styles == scope.style
        if scope.motion_category is not None:
            chosen &= self.motion_categories == scope.motion_category
        return chosen

    def scores_in(self, scope: Scope) -> Floats:
        chosen = self.cases_in(scope)
        scores = self.scores.compress(chosen, axis=2)
        if scope.common:
            shared = np.array([_common(~np.isnan(metric[~self.references])) for metric in scores])
            scores = np.where(shared[:, None] | ~self.owed[chosen], scores, np.nan)
        return scores

    def reasons(self, metric: int, model: int, cases: Mask) -> Counter[tuple[str, str | None]]:
        """How many of a cell's rows in those cases have each status and reason."""
        first = (metric * len(self.models) + model) * len(cases)
        rows = slice(*np.searchsorted(self.unscored.places, [first, first + len(cases)]))
        found = self.unscored.outcome[rows][cases[self.unscored.places[rows] - first]]
        return Counter({self.unscored.outcomes[at]: int(n) for at, n in enumerate(np.bincount(found)) if n})

    def stale_in(self, metrics: list[int]) -> Mask:
        """Per model: whether any of these metrics is stale."""
        return np.asarray(self.stale[metrics].any(axis=0))


def _common(present: Mask) -> Mask:
    """The cases that the models share. One that would leave none is passed over. Fuller ones go first."""
    shared = np.ones(present.shape[1], bool)
    for cases in present[np.argsort(-present.sum(axis=1), stable=True)]:
        shared = shared & cases if (shared & cases).any() else shared
    return shared


def named(strata: NDArray[np.object_]) -> list[str]:
    return sorted(set(strata.tolist()) - {None})


def unlike(formats: NDArray[np.int32]) -> bool:
    """Whether two of these models' videos of one case differ in resolution or frame rate."""
    return bool(((formats >= 0) & (formats != formats.max(axis=0, initial=-1))).any())

"""One suite's scores under one revision, as arrays."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from metric_impl.errors import Status


class RowState(IntEnum):
    """A row's status, with the two further states that a ranking must tell apart."""

    SCORED = 0
    NOT_APPLICABLE = 1
    FAILED = 2
    MISSING = 3
    NO_WEIGHTS = 4
    STALE = 5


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


@dataclass(frozen=True)
class Grid:
    revision: str
    protocol: str
    suite: str
    metrics: tuple[GridMetric, ...]
    models: tuple[str, ...]
    sample_ids: NDArray[np.object_]
    """Per case, like the next two. None for a case that no row names."""
    styles: NDArray[np.object_]
    motion_categories: NDArray[np.object_]
    scores: NDArray[np.float64]
    """Normalized, shaped (metric, model, case); NaN where there is no score."""
    states: NDArray[np.int8]
    """Shaped like `scores`."""
    stale: NDArray[np.bool_]
    """Shaped (metric, model)."""
    formats: NDArray[np.int32]
    """Indices into `format_names`, shaped (model, case); -1 where unknown."""
    format_names: tuple[str, ...]

    def cases_in(self, scope: Scope) -> NDArray[np.bool_]:
        chosen = np.ones(len(self.sample_ids), bool)
        if scope.style is not None:
            chosen &= self.styles == scope.style
        if scope.motion_category is not None:
            chosen &= self.motion_categories == scope.motion_category
        return chosen

    def scores_in(self, scope: Scope) -> NDArray[np.float64]:
        scores = self.scores[..., self.cases_in(scope)]
        if scope.common:
            present = ~np.isnan(scores)
            # A model with no score at all would leave no case in common.
            absent = ~present.any(axis=2, keepdims=True)
            scores = np.where((present | absent).all(axis=1, keepdims=True), scores, np.nan)
        return scores

    def stale_in(self, metrics: list[int]) -> NDArray[np.bool_]:
        """Per model: whether any of these metrics is stale."""
        return np.asarray(self.stale[metrics].any(axis=0))

    def usual_format(self, model: int) -> str | None:
        known = self.formats[model][self.formats[model] >= 0]
        return self.format_names[Counter(known.tolist()).most_common(1)[0][0]] if known.size else None


def named(strata: NDArray[np.object_]) -> list[str]:
    return sorted(set(strata.tolist()) - {None})


def unlike(formats: NDArray[np.int32]) -> bool:
    """Whether two of these models' videos of one case differ in resolution or frame rate."""
    return bool(((formats >= 0) & (formats != formats.max(axis=0, initial=-1))).any())


_POSITIONS = "(SELECT unnest($ids::VARCHAR[]) AS sample_id, unnest(range(len($ids))) AS position)"
_SCORES = f"""
    SELECT list_position($metrics, metric) - 1 AS metric, list_position($models, model) - 1 AS model,
        position, coalesce(normalized, 'nan') AS score,
        CASE WHEN status = '{Status.SCORED}' THEN {RowState.SCORED}
            WHEN reason = 'weights_unavailable' THEN {RowState.NO_WEIGHTS}
            WHEN status = '{Status.NOT_APPLICABLE}' THEN {RowState.NOT_APPLICABLE}
            WHEN status = '{Status.FAILED}' THEN {RowState.FAILED}
            ELSE {RowState.MISSING} END AS state
    FROM score_history JOIN {_POSITIONS} USING (sample_id)
    WHERE revision = $revision AND suite = $suite AND metric IN $metrics AND model IN $models
"""
_FORMATS = f"""
    SELECT list_position($models, model) - 1 AS model, position,
        concat(width, '×', height, ' at ' || printf('%.3g', fps) || ' fps') AS format
    FROM video_history JOIN {_POSITIONS} USING (sample_id)
    WHERE suite = $suite AND width IS NOT NULL AND model IN $models
        AND revision = $revision
"""


def load_grid(connection: DuckDBPyConnection, revision: str, suite: str) -> Grid:
    key = {"revision": revision, "suite": suite}
    here = "revision = $revision AND suite = $suite"
    [(protocol,)] = connection.execute(
        "SELECT protocol FROM protocols WHERE revision = ?", [revision]
    ).fetchall()
    # A metric that the suite does not use has neither rows nor stale cells.
    metric_rows = connection.execute(
        f"""SELECT metric, dimension, official FROM metrics WHERE revision = $revision AND metric IN
            (SELECT metric FROM score_history WHERE {here}
            UNION SELECT metric FROM cells WHERE {here} AND stale)
        ORDER BY dimension, metric""",
        key,
    ).fetchall()
    cells = connection.execute(f"SELECT model, metric, cases, stale FROM cells WHERE {here}", key).fetchall()
    cases = connection.execute(
        f"""SELECT sample_id, min(style), min(motion_category)
        FROM (SELECT DISTINCT suite, sample_id FROM score_history WHERE {here})
        LEFT JOIN (FROM case_history WHERE revision = $revision) USING (suite, sample_id)
        GROUP BY sample_id ORDER BY sample_id""",
        key,
    ).fetchall()
    metrics = [row[0] for row in metric_rows]
    models = sorted({cell[0] for cell in cells})
    names = key | {"models": models, "ids": [case[0] for case in cases]}

    # Coverage counts the whole manifest, so a case without a row is missing.
    shape = (len(metrics), len(models), max([len(cases), *(cell[2] for cell in cells)]))
    strata = np.full((shape[2], 3), None, object)
    scores = np.full(shape, np.nan)
    states = np.full(shape, RowState.MISSING, np.int8)
    formats = np.full(shape[1:], -1, np.int32)
    format_names: list[str] = []
    if cases and metrics:
        strata[: len(cases)] = cases
        rows = connection.execute(_SCORES, names | {"metrics": metrics}).fetchnumpy()
        scores[rows["metric"], rows["model"], rows["position"]] = rows["score"]
        states[rows["metric"], rows["model"], rows["position"]] = rows["state"]
        videos = connection.execute(_FORMATS, names).fetchnumpy()
        format_names = sorted(set(videos["format"]))
        codes = {name: code for code, name in enumerate(format_names)}
        formats[videos["model"], videos["position"]] = [codes[name] for name in videos["format"]]

    stale = np.zeros(shape[:2], bool)
    for model, metric, _, is_stale in cells:
        if is_stale and metric in metrics:
            stale[metrics.index(metric), models.index(model)] = True
    states[stale] = RowState.STALE
    scores[states != RowState.SCORED] = np.nan
    return Grid(
        revision=revision,
        protocol=protocol,
        suite=suite,
        metrics=tuple(GridMetric(*row) for row in metric_rows),
        models=tuple(models),
        sample_ids=strata[:, 0],
        styles=strata[:, 1],
        motion_categories=strata[:, 2],
        scores=scores,
        states=states,
        stale=stale,
        formats=formats,
        format_names=tuple(format_names),
    )

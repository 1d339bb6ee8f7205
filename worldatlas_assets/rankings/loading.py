"""Reads a grid from the database. Seeds are averaged here, so that all later steps see cases only."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection, DuckDBPyRelation
from numpy.typing import NDArray

from metric_impl.calibration import Calibration
from worldatlas_assets.rankings.bootstrap import Floats
from worldatlas_assets.rankings.coverage import (
    Indices,
    Mask,
    Rows,
    RowState,
    count_videos,
    row_states,
)
from worldatlas_assets.rankings.grid import Grid, GridMetric, Seeds

HERE = "revision = $revision AND suite = $suite"
METRICS = """
    SELECT metric, dimension, official, in_overall, title, unit, summary, in_pixels_per_frame,
        (calibration.anchors[2] > calibration.anchors[1]) <> (calibration.scores[2] > calibration.scores[1]),
        aliases
    FROM metrics WHERE revision = ? ORDER BY NOT in_overall, dimension, metric"""
CELLS = f"SELECT model, metric, cases, stale, reference FROM cells WHERE {HERE}"
CASES = f"SELECT sample_id, style, motion_category, seeds FROM case_history WHERE {HERE}"
SCORES = f"""
    SELECT metric, model, sample_id, seed, concat(status, ' ', reason) AS outcome, normalized, raw, flags
    FROM score_history WHERE {HERE}"""
FORMATS = f"""
    SELECT model, sample_id, concat(width, '×', height, ' at ' || printf('%.3g', fps) || ' fps') AS format
    FROM video_history WHERE {HERE}
        AND width IS NOT NULL AND model IN (SELECT model FROM cells WHERE {HERE})"""


def load_metrics(connection: DuckDBPyConnection, revision: str) -> list[GridMetric]:
    return [GridMetric(*row) for row in connection.execute(METRICS, [revision]).fetchall()]


def load_grid(
    connection: DuckDBPyConnection,
    revision: str,
    suite: str,
    calibrations: Mapping[str, Calibration] | None = None,
) -> Grid:
    """`calibrations` stand in for the revision's own, to try them out."""

    def ask(query: str) -> DuckDBPyRelation:
        return connection.sql(query, params={"revision": revision, "suite": suite})

    [(protocol, sample)] = connection.execute(
        "SELECT protocol, sample FROM protocols WHERE revision = ?", [revision]
    ).fetchall()
    cells, table = ask(CELLS).fetchall(), ask(SCORES).to_arrow_table()
    # A metric that the suite does not use has neither rows nor stale cells.
    used = {*_distinct(table["metric"]), *(metric for _, metric, _, stale, _ in cells if stale)}
    metrics = tuple(metric for metric in load_metrics(connection, revision) if metric.name in used)
    is_reference = {model: reference for model, *_, reference in cells}
    models, metric_names = sorted(is_reference), [metric.name for metric in metrics]
    references = np.array([is_reference[model] for model in models], bool)
    cases = _cases(ask(CASES).fetchall(), _distinct(table["sample_id"]), max(cell[2] for cell in cells))
    sample_ids, owed = cases[:, 0].tolist(), cases[:, 3].astype(np.intp) * ~references[:, None]
    shape = (len(metrics), len(models), len(cases))

    model, case = _positions(table["model"], models), _positions(table["sample_id"], sample_ids)
    if not (kept := references[model] | (owed[model, case] > 0)).all():
        table, model, case = table.filter(kept), model[kept], case[kept]
    written = _distinct(table["outcome"])
    outcomes = [(status, reason or None) for status, _, reason in (text.partition(" ") for text in written)]
    rows = Rows(
        _positions(table["metric"], metric_names),
        model,
        case,
        _positions(table["outcome"], written),
        outcomes,
    )
    states = row_states(rows, shape, ~references)
    counts = count_videos(rows, states, len(metrics), owed)
    stale = np.zeros(shape[:2], bool)
    stale_models, stale_metrics = ([cell[column] for cell in cells if cell[3]] for column in (0, 1))
    stale[_positions(stale_metrics, metric_names), _positions(stale_models, models)] = True
    counts[RowState.STALE][stale] = np.maximum(owed, references[:, None])[stale.nonzero()[1]]
    counts[RowState.MISSING][stale] = 0

    places, scored = np.ravel_multi_index(rows[:3], shape), states == RowState.SCORED

    raws, scores = table["raw"].to_numpy(), table["normalized"].to_numpy().copy()
    for name, calibration in (calibrations or {}).items():
        its = scored & (rows.metric == metric_names.index(name))
        scores[its] = list(map(calibration.normalize, raws[its].tolist()))

    def over_seeds(values: Floats) -> Floats:
        sums = np.bincount(places[scored], values[scored], np.prod(shape)).reshape(shape)
        return np.asarray(sums / np.where(counts[RowState.SCORED], counts[RowState.SCORED], np.nan))

    reasons = np.full(shape, -1, np.int16)
    np.maximum.at(reasons.reshape(-1), places[~scored], rows.outcome[~scored].astype(np.int16))
    formats, format_names = _formats(ask(FORMATS).to_arrow_table(), models, sample_ids)
    return Grid(
        revision=revision,
        protocol=protocol,
        suite=suite,
        sample=sample,
        metrics=metrics,
        models=tuple(models),
        references=references,
        sample_ids=cases[:, 0],
        styles=cases[:, 1],
        motion_categories=cases[:, 2],
        owed=cases[:, 3].astype(bool),
        scores=over_seeds(scores),
        raws=over_seeds(raws),
        reasons=reasons,
        flags=_flags(table["flags"], places, shape),
        outcomes=outcomes,
        counts=counts,
        seeds=_seeds(table["seed"], scores, rows, shape),
        stale=stale,
        formats=formats,
        format_names=tuple(format_names),
    )


def _cases(listed: list[tuple[Any, ...]], with_rows: list[str], count: int) -> NDArray[np.object_]:
    """Shaped (case, 4): id, style, motion category and seeds. Old revisions may not list every case."""
    known = {name: (name, None, None, 1) for name in with_rows} | {case[0]: case for case in listed}
    unnamed = [(None, None, None, 1)] * (count - len(known))
    return np.array([*(known[name] for name in sorted(known)), *unnamed], object).reshape(-1, 4)


def _formats(
    videos: pa.Table, models: list[str], sample_ids: list[str]
) -> tuple[NDArray[np.int32], list[str]]:
    videos = videos.filter(pc.is_in(videos["sample_id"], pa.array(sample_ids, pa.string())))
    formats, names = np.full((len(models), len(sample_ids)), -1, np.int32), _distinct(videos["format"])
    places = _positions(videos["model"], models), _positions(videos["sample_id"], sample_ids)
    np.maximum.at(formats, places, _positions(videos["format"], names).astype(np.int32))
    return formats, names


def _flags(flags: pa.ChunkedArray, places: Indices, shape: tuple[int, int, int]) -> dict[str, Mask]:
    flags = flags.combine_chunks()
    names = _distinct(each := pc.list_flatten(flags))
    found = np.zeros((len(names), np.prod(shape)), bool)
    found[_positions(each, names), places[pc.list_parent_indices(flags).to_numpy()]] = True
    return dict(zip(names, found.reshape(len(names), *shape), strict=True))


def _seeds(seeds: pa.ChunkedArray, scores: Floats, rows: Rows, shape: tuple[int, int, int]) -> Seeds:
    if not (names := _distinct(seeds)):
        return Seeds(rows.model[:0], rows.case[:0], np.empty((shape[0], 0)))
    sizes = (*shape[1:], len(names) + 1)
    places = np.ravel_multi_index((rows.model, rows.case, _positions(seeds, [*names, None])), sizes)
    videos, video = np.unique(places, return_inverse=True)
    by_video = np.full((shape[0], len(videos)), np.nan)
    by_video[rows.metric, video] = scores
    model, case, _ = np.unravel_index(videos, sizes)
    return Seeds(model, case, by_video)


def _distinct(column: pa.ChunkedArray) -> list[str]:
    return sorted(pc.unique(column).drop_null().to_pylist())


def _positions(column: pa.ChunkedArray | list[str], names: Sequence[str | None]) -> Indices:
    column = pa.array(column, pa.string()) if isinstance(column, list) else column
    return np.asarray(pc.index_in(column, pa.array(names, pa.string())).to_numpy(), np.intp)

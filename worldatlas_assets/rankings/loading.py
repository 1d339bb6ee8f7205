"""Reads a grid from the database. Seeds are averaged here, so that all later steps see cases only."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection, DuckDBPyRelation
from numpy.typing import NDArray

from metric_impl.calibration import Calibration
from worldatlas_assets.rankings.bootstrap import Floats
from worldatlas_assets.rankings.coverage import Indices, Mask, RowState, count_rows, row_state
from worldatlas_assets.rankings.grid import Grid, GridMetric, Seeds, UnscoredRows

HERE = "revision = $revision AND suite = $suite"
METRICS = """
    SELECT metric, dimension, official, in_overall, title, unit, summary, in_pixels_per_frame,
        (calibration.anchors[2] > calibration.anchors[1]) <> (calibration.scores[2] > calibration.scores[1]),
        aliases, recalibrated
    FROM metrics WHERE revision = ? ORDER BY NOT in_overall, dimension, metric"""
CELLS = f"SELECT model, metric, stale, reference FROM cells WHERE {HERE}"
# Until it is settled, only a metric of which nothing is known yet is taken to count.
COUNTED = f"""
    SELECT metric,
        coalesce(bool_and(counted), bool_and(stale) FILTER (NOT reference), bool_and(stale)) AS counted
    FROM cells WHERE {HERE} GROUP BY metric"""
CASES = f"SELECT sample_id, style, motion_category, seeds FROM case_history WHERE {HERE} ORDER BY sample_id"
SCORES = f"""
    SELECT metric, model, sample_id, seed, concat(status, ' ', reason) AS outcome, normalized, raw, flags
    FROM score_history WHERE {HERE}"""
READ_AS = f"SELECT model, read_as FROM video_parts WHERE {HERE} AND read_as IS NOT NULL"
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
    counted = dict(ask(COUNTED).fetchall())
    metrics = tuple(metric for metric in load_metrics(connection, revision) if metric.name in counted)
    is_reference = {model: reference for model, *_, reference in cells}
    models, metric_names = sorted(is_reference), [metric.name for metric in metrics]
    references = np.array([is_reference[model] for model in models], bool)
    cases = np.array(ask(CASES).fetchall(), object).reshape(-1, 4)
    sample_ids, owed = cases[:, 0].tolist(), cases[:, 3].astype(np.intp)
    shape = (len(metrics), len(models), len(cases))

    model, case = _positions(table["model"], models), _positions(table["sample_id"], sample_ids)
    if not (kept := references[model] | (owed[case] > 0)).all():
        table, model, case = table.filter(kept), model[kept], case[kept]
    metric, written = _positions(table["metric"], metric_names), _distinct(table["outcome"])
    outcomes = [(status, reason or None) for status, _, reason in (text.partition(" ") for text in written)]
    outcome, places = (
        _positions(table["outcome"], written),
        np.ravel_multi_index((metric, model, case), shape),
    )
    meanings = [[row_state(*each, counted[name]) for each in outcomes] for name in metric_names]
    states = np.array(meanings, np.intp)[metric, outcome]
    counts, scored = count_rows(states, places, shape), states == RowState.SCORED
    stale = np.zeros(shape[:2], bool)
    stale_models, stale_metrics = ([cell[column] for cell in cells if cell[2]] for column in (0, 1))
    stale[_positions(stale_metrics, metric_names), _positions(stale_models, models)] = True
    counts[RowState.STALE][stale] = np.where(references[stale.nonzero()[1], None], 1, owed)

    raws, scores = table["raw"].to_numpy(), table["normalized"].to_numpy().copy()
    for name, calibration in (calibrations or {}).items():
        its = scored & (metric == metric_names.index(name))
        scores[its] = list(map(calibration.normalize, raws[its].tolist()))

    def over_seeds(values: Floats) -> Floats:
        sums = np.bincount(places[scored], values[scored], np.prod(shape)).reshape(shape)
        return np.asarray(sums / np.where(counts[RowState.SCORED], counts[RowState.SCORED], np.nan))

    unscored = np.flatnonzero(~scored)[np.argsort(places[~scored])]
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
        owed=owed > 0,
        scores=over_seeds(scores),
        raws=over_seeds(raws),
        flags=_flags(table["flags"], places, shape),
        unscored=UnscoredRows(places[unscored], outcome[unscored], outcomes),
        counted=np.array([counted[name] for name in metric_names], bool),
        counts=counts,
        seeds=_seeds(table["seed"], scores, places, shape),
        stale=stale,
        formats=formats,
        format_names=tuple(format_names),
        read_as=dict(ask(READ_AS).fetchall()),
    )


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


def _seeds(seeds: pa.ChunkedArray, scores: Floats, places: Indices, shape: tuple[int, int, int]) -> Seeds:
    if not (names := _distinct(seeds)):
        return Seeds(places[:0], places[:0], np.empty((shape[0], 0)))
    sizes, (metric, rest) = (*shape[1:], len(names) + 1), np.divmod(places, shape[1] * shape[2])
    videos, video = np.unique(rest * sizes[2] + _positions(seeds, [*names, None]), return_inverse=True)
    by_video = np.full((shape[0], len(videos)), np.nan)
    by_video[metric, video] = scores
    model, case, _ = np.unravel_index(videos, sizes)
    return Seeds(model, case, by_video)


def _distinct(column: pa.ChunkedArray) -> list[str]:
    return sorted(pc.unique(column).drop_null().to_pylist())


def _positions(column: pa.ChunkedArray | list[str], names: Sequence[str | None]) -> Indices:
    column = pa.array(column, pa.string()) if isinstance(column, list) else column
    return np.asarray(pc.index_in(column, pa.array(names, pa.string())).to_numpy(), np.intp)

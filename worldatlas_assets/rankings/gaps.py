"""The videos that have no score, one by one."""

from typing import Any

from duckdb import DuckDBPyConnection

from metric_impl.recipe import WEIGHTS_UNAVAILABLE
from worldatlas_assets.rankings.causes import NO_VIDEO
from worldatlas_assets.rankings.coverage import REASONS_OF_THE_CASE, RowState
from worldatlas_assets.rankings.loading import load_grid
from worldatlas_assets.rankings.revisions import records

CHOSEN = """revision = $revision AND suite = $suite
    AND model = coalesce($model, model) AND sample_id = coalesce($sample_id, sample_id)"""
GAPS = f"""
    WITH held AS NOT MATERIALIZED (
        FROM score_history WHERE {CHOSEN}),
    owed AS (
        SELECT model, metric, sample_id, seeds FROM cells JOIN case_history USING (revision, suite)
        WHERE {CHOSEN} AND NOT stale AND NOT reference)
    SELECT model, sample_id, seed, status, coalesce(reason, status) AS reason, min(message) AS message,
        list(metric ORDER BY metric) AS metrics
    FROM held WHERE status <> 'scored' GROUP BY ALL
    UNION ALL
    SELECT model, sample_id, NULL, 'missing', '{NO_VIDEO}',
        if(seeds = 1, 'There is no video of this case.',
            format('It has {{}} of the {{}} seeds.', videos, seeds)),
        list(metric ORDER BY metric)
    FROM (
        SELECT model, metric, sample_id, seeds, count(status) AS videos
        FROM owed LEFT JOIN held USING (model, metric, sample_id) GROUP BY ALL)
    WHERE videos < seeds GROUP BY ALL
    ORDER BY model, sample_id, seed, reason"""


def gaps(
    connection: DuckDBPyConnection,
    revision: str,
    suite: str,
    model: str | None = None,
    sample_id: str | None = None,
) -> list[dict[str, Any]]:
    """A row per video and reason, and one per case that lacks rows. Stale cells have neither.

    Keys: model, sample_id, seed, status, reason, message, metrics, and free for one that costs nothing.
    """
    key = {"revision": revision, "suite": suite, "model": model, "sample_id": sample_id}
    rows = records(connection.execute(GAPS, key))
    for row in rows:
        row["free"] = row["reason"] in (*REASONS_OF_THE_CASE, WEIGHTS_UNAVAILABLE)
    # Whether such a reason holds for every model shows only in the whole grid.
    if excusable := [row for row in rows if row["free"]]:
        grid = load_grid(connection, revision, suite)
        metrics, models, cases = (
            {name: index for index, name in enumerate(names)}
            for names in ([metric.name for metric in grid.metrics], grid.models, grid.sample_ids)
        )
        for row in excusable:
            states = grid.states[:, models[row["model"]], cases[row["sample_id"]]]
            row["free"] = all(states[metrics[name]] == RowState.EXCUSED for name in row["metrics"])
    return rows

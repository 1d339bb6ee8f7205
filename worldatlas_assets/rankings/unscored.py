"""The videos that have no score, one by one."""

from typing import Any

from duckdb import DuckDBPyConnection

from worldatlas_assets.rankings.coverage import RowState, row_state
from worldatlas_assets.rankings.loading import COUNTED, HERE
from worldatlas_assets.rankings.revisions import records

ROWS = f"""
    SELECT model, sample_id, seed, status, coalesce(reason, status) AS reason, min(message) AS message,
        list(metric ORDER BY metric) AS metrics, bool_or(counted) AS counted, any_value(seeds) AS seeds
    FROM score_history JOIN ({COUNTED}) USING (metric) JOIN case_history USING (revision, suite, sample_id)
    WHERE {HERE} AND status <> 'scored'
        AND model = coalesce($model, model) AND sample_id = coalesce($sample_id, sample_id)
    GROUP BY ALL ORDER BY model, sample_id, seed, reason"""


def unscored(
    connection: DuckDBPyConnection,
    revision: str,
    suite: str,
    model: str | None = None,
    sample_id: str | None = None,
) -> list[dict[str, Any]]:
    """A row per video and reason, with the `metrics` that it concerns. A `free` one costs no rank."""
    key = {"revision": revision, "suite": suite, "model": model, "sample_id": sample_id}
    rows = records(connection.execute(ROWS, key))
    for row in rows:
        state = row_state(row["status"], row["reason"], row.pop("counted"))
        row["free"] = row.pop("seeds") == 0 or state == RowState.EXCUSED
    return rows

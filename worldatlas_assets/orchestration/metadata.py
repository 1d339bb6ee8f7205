"""What the UI shows beside an event."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import dagster as dg
from dagster._core.execution.context.metadata_logging import AssetMetadataHandle, OutputMetadataAccumulator

from worldatlas_assets.catalog import Partition
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.store.rows import SCORES

MAX_ROWS = 500
SCORE_COLUMNS = [dg.TableColumn(column.name, str(column.type)) for column in SCORES]


def table(rows: Sequence[Mapping[str, Any]]) -> dg.MetadataValue[Any]:
    """A table, not Markdown, so that users' names stay text."""
    if not rows:
        return dg.MetadataValue.text("none")
    columns = list(rows[0])
    records = [dg.TableRecord(dict(row)) for row in rows[:MAX_ROWS]]
    if len(rows) > MAX_ROWS:
        records.append(
            dg.TableRecord(dict.fromkeys(columns) | {columns[0]: f"and {len(rows) - MAX_ROWS:,} more"})
        )
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in columns]))


def app_link(app_url: str, page: str = "", **query: str) -> dg.UrlMetadataValue:
    return dg.MetadataValue.url(f"{app_url.rstrip('/')}/{page}?{urlencode(query)}".removesuffix("?"))


def partition_link(planner: Planner, partition: Partition) -> dict[str, Any]:
    return {"in_the_app": app_link(planner.workspace.settings.app_url, "health", **partition._asdict())}


def describe_partitions(
    context: dg.AssetExecutionContext, asset: dg.AssetKey, by_key: Mapping[str, Mapping[str, Any]]
) -> None:
    """`context.add_asset_metadata` for all keys at once. For each one, that would list all the others."""
    step = context.get_step_execution_context()
    held = dict(step._metadata_accumulator.per_output_metadata)
    for key, metadata in by_key.items():
        held[AssetMetadataHandle(asset_key=asset, partition_key=key)] = metadata
    step._metadata_accumulator = OutputMetadataAccumulator(per_output_metadata=held)

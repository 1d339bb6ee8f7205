"""Invariants, each naming the cases that break it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import dagster as dg
import duckdb
import numpy as np

from metric_impl.errors import CannotRun
from metric_impl.metrics.base import Metric
from worldatlas_assets.catalog import Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.orchestration.metadata import MAX_ROWS, app_link, partition_link, table
from worldatlas_assets.orchestration.partitions import MODEL_BY_SUITE
from worldatlas_assets.orchestration.resources import Session
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings.bootstrap import optional
from worldatlas_assets.rankings.coverage import (
    MIN_COVERAGE,
    RowState,
    count_rows,
    coverage,
    row_state,
    scored_shares,
)
from worldatlas_assets.rankings.revisions import records
from worldatlas_assets.rankings.unscored import unscored
from worldatlas_assets.store.parts import Receipt
from worldatlas_assets.workspace.settings import Workspace

ONE_FINGERPRINT, EVERY_MODEL = "one_fingerprint_per_aggregate", "every_model_covered"
WARN = dg.AssetCheckSeverity.WARN
UNCOVERED_CELLS = """
    SELECT model, suite, coverage FROM leaderboard
    WHERE level = 'metric' AND metric = $metric AND stale = 0 AND coverage < $least ORDER BY 3, 1, 2"""
FILES = "SELECT model, suite, sample_id, seed, path FROM videos WHERE model IN ?"


def partition_specs(asset: dg.AssetKey) -> list[dg.AssetCheckSpec]:
    descriptions = {
        "coverage": f"At least {MIN_COVERAGE:.0%} of the videos that the model owes are scored.",
        "value_range": "Every raw value is one that the metric can take.",
    }
    return [
        dg.AssetCheckSpec(name, asset=asset, description=description, partitions_def=MODEL_BY_SUITE)
        for name, description in descriptions.items()
    ]


def partition_results(
    asset: dg.AssetKey, metric: Metric, planner: Planner, partition: Partition, receipt: Receipt | None
) -> Iterator[dg.AssetCheckResult]:
    rows, owed = [], []
    if receipt:
        catalog, columns = planner.catalog, ["sample_id", "message", "status", "reason", "seed", "raw"]
        stored = planner.parts.read(receipt.part, columns).to_pylist()
        for row, entry in zip(stored, catalog.entries(partition), strict=True):
            file = entry.video.path if isinstance(entry.video, Prediction) else None
            rows.append({"sample_id": row["sample_id"], "file": file} | row)
            owed += rows[-1:] if entry.case.seeds or partition.model in catalog.references else []
    counted = any(row["raw"] is not None for row in owed)
    states = np.array([row_state(row["status"], row["reason"], counted) for row in owed], np.intp)
    names, cases = np.unique(np.array([row["sample_id"] for row in owed], object), return_inverse=True)
    share = optional(coverage(scored_shares(count_rows(states, cases, names.shape))).item())
    uncovered = [row for row, state in zip(owed, states, strict=True) if state > RowState.EXCUSED]
    yield dg.AssetCheckResult(
        asset_key=asset,
        check_name="coverage",
        passed=share is None or share >= MIN_COVERAGE,
        severity=WARN,
        metadata={"coverage": share, "offending_cases": table(uncovered)}
        | partition_link(planner, partition),
    )
    low, high = metric.bounds
    outside = [row for row in rows if row["raw"] is not None and not low <= row["raw"] <= high]
    yield dg.AssetCheckResult(
        asset_key=asset,
        check_name="value_range",
        passed=not outside,
        metadata={"offending_cases": table(outside)},
    )


def every_model_covered(assets: Sequence[dg.AssetKey], results: dg.AssetKey) -> dg.AssetChecksDefinition:
    """The lineage and an asset's Overview show only the latest partition's checks, so this one sums up."""
    description = "Every published model and suite passes `coverage`."
    specs = [
        dg.AssetCheckSpec(EVERY_MODEL, asset=asset, description=description, additional_deps=[results])
        for asset in assets
    ]

    @dg.multi_asset_check(specs=specs, can_subset=True)
    def check_coverage(
        context: dg.AssetCheckExecutionContext, scoring: dg.ResourceParam[Session]
    ) -> Iterator[dg.AssetCheckResult]:
        # It also runs with each partition, when there may be no database yet. It is then skipped.
        with suppress(CannotRun), read_results(scoring.root) as connection:
            workspace = Workspace.open(scoring.root)
            for check in sorted(context.selected_asset_check_keys):
                yield _every_model(connection, workspace, check.asset_key)

    return check_coverage


def _every_model(
    connection: duckdb.DuckDBPyConnection, workspace: Workspace, asset: dg.AssetKey
) -> dg.AssetCheckResult:
    metric, metadata = asset.path[-1], dict[str, Any]()
    if cells := records(connection.execute(UNCOVERED_CELLS, {"metric": metric, "least": MIN_COVERAGE})):
        [(revision,)] = connection.execute("SELECT revision FROM protocols WHERE is_current").fetchall()
        models = {(cell["model"], cell["suite"]) for cell in cells}
        found = connection.execute(FILES, [[model for model, _ in models]]).fetchall()
        files = {tuple(key): str(workspace.root / path) for *key, path in found}
        rows = [
            {key: row[key] for key in ("model", "sample_id")}
            | {"file": files.get((row["model"], suite, row["sample_id"], row["seed"]))}
            | {key: row[key] for key in ("message", "reason", "seed")}
            | {"suite": suite}
            for suite in sorted({suite for _, suite in models})
            for row in unscored(connection, revision, suite)
            if (row["model"], suite) in models and metric in row["metrics"] and not row["free"]
        ]
        model, suite = cells[0]["model"], cells[0]["suite"]
        metadata = {
            "offending_cases": table(rows),
            "partitions": table(cells),
            "worst_in_the_app": app_link(workspace.settings.app_url, "health", model=model, suite=suite),
        }
    return dg.AssetCheckResult(
        asset_key=asset, check_name=EVERY_MODEL, passed=not cells, severity=WARN, metadata=metadata
    )


def one_fingerprint(root: Path) -> dg.AssetCheckResult:
    with read_results(root) as connection:
        offenders = records(
            connection.execute(f"""SELECT model, suite, metric, sample_id, scores.fingerprint
               FROM (FROM metrics JOIN protocols USING (revision) WHERE is_current) expected
               JOIN scores USING (metric)
               WHERE scores.fingerprint IS DISTINCT FROM expected.fingerprint
               ORDER BY ALL LIMIT {MAX_ROWS}""")
        )
    return dg.AssetCheckResult(
        check_name=ONE_FINGERPRINT, passed=not offenders, metadata={"offending_cases": table(offenders)}
    )

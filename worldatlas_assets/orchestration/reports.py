"""The unpartitioned assets: the published results, and the plan of what is stale."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from metric_impl.errors import CannotRun
from metric_impl.files import fingerprint
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.orchestration import checks
from worldatlas_assets.orchestration.assets import VIDEOS, Result, key
from worldatlas_assets.planning import status
from worldatlas_assets.planning.planner import CellState, Planner
from worldatlas_assets.results.database import read_results
from worldatlas_assets.results.publish import publish
from worldatlas_assets.workspace.layout import AUDIT_FILE, DATABASE_FILE

RESULTS, PAIRS, PLAN = dg.AssetKey("results"), dg.AssetKey("pairs"), dg.AssetKey("plan")
ALL_CURRENT = "all_cells_current"


def published_assets(metrics: Sequence[str]) -> dg.AssetsDefinition:
    """One step, so that the pairs always belong to the scores beside them."""
    # eager() would wait for missing and failed partitions; the leaderboard shows their gap instead.
    on_new_scores = (
        dg.AutomationCondition.any_deps_updated().since_last_handled() & ~dg.AutomationCondition.in_progress()
    )
    descriptions = {
        RESULTS: "results.duckdb: scores, history and leaderboards. Built from current cells only.",
        PAIRS: "One row per verified higher/lower pair, in results.duckdb and in the audit manifest.",
    }
    specs = [
        dg.AssetSpec(
            asset,
            deps=[key("calibrated", metric) for metric in metrics],
            description=description,
            automation_condition=on_new_scores,
            code_version="1",
            kinds={"duckdb"},
        )
        for asset, description in descriptions.items()
    ]
    check = dg.AssetCheckSpec(
        checks.ONE_FINGERPRINT, asset=RESULTS, description="No mean mixes two protocols."
    )

    @dg.multi_asset(name="publish_results", specs=specs, check_specs=[check])
    def published(pipeline: dg.ResourceParam[Pipeline]) -> Iterator[Result]:
        started, root = time.perf_counter(), pipeline.planner.root
        # Not the run's own snapshot: hours may have passed, and another run may have published since.
        if (current := publish(root, pipeline.planner.sample)) is None:
            raise CannotRun("There is nothing to publish yet: no model has a video.")
        with read_results(root) as connection:
            counts = connection.execute("SELECT status, count(*) FROM scores GROUP BY ALL").fetchall()
            pairs = connection.sql("SELECT * EXCLUDE (verification) FROM pairs").to_arrow_table().to_pylist()
        yield dg.MaterializeResult(
            asset_key=RESULTS,
            data_version=dg.DataVersion(fingerprint(current.revision, [cell.part for cell in current.cells])),
            metadata={
                "path": dg.MetadataValue.path(root / DATABASE_FILE),
                "revision": current.revision,
                "official": current.unofficial_because is None,
                **dict(counts),
                "stale_cells": sum(cell.part is None for cell in current.cells),
                "seconds": round(time.perf_counter() - started, 3),
            },
            check_results=[checks.one_fingerprint(root)],
        )
        yield dg.MaterializeResult(
            asset_key=PAIRS,
            data_version=dg.DataVersion(fingerprint(pairs)),
            metadata={
                "audit_manifest": dg.MetadataValue.path(root / AUDIT_FILE),
                "pairs": checks.table(pairs),
            },
        )

    return published


def plan_metadata(planner: Planner, states: Sequence[CellState]) -> dict[str, Any]:
    stale = [{**state.cell._asdict(), "why": planner.why(state)} for state in states if state.needs_run]
    return {
        "summary": status.forecast(planner, states, planner.workload(states)),
        "stale_cells": len(stale),
        "stale": checks.table(stale),
    }


@dg.asset(
    key=PLAN,
    deps=[VIDEOS],
    check_specs=[dg.AssetCheckSpec(ALL_CURRENT, asset=PLAN, description="A run would have nothing to do.")],
)
def plan(pipeline: dg.ResourceParam[Pipeline]) -> Iterator[Result]:
    """Which cells are stale and why, and what a backfill would cost. The sensor keeps it fresh."""
    metadata = plan_metadata(pipeline.planner, pipeline.planner.plan())
    check = dg.AssetCheckResult(
        passed=not metadata["stale_cells"], severity=dg.AssetCheckSeverity.WARN, metadata=metadata
    )
    yield dg.MaterializeResult(metadata=metadata, check_results=[check])

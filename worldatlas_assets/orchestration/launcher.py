"""Runs the jobs in this process, on the instance that the UI reads."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Any

import dagster as dg
from sqlalchemy.exc import DatabaseError

from metric_impl.errors import CannotRun
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.orchestration import assets, partitions
from worldatlas_assets.orchestration.build import build_definitions
from worldatlas_assets.orchestration.instance import end_dead_runs, folder, open_instance
from worldatlas_assets.orchestration.sensors import PUBLISH_JOB, SCORE_JOB
from worldatlas_assets.planning.planner import CellState, by_partition

PUBLISH_EVERY_SECONDS = 900
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(pipeline: Pipeline, states: Sequence[CellState]) -> None:
    """One run per model × suite that has work, then one that publishes."""
    try:
        _launch(pipeline, states)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except (DatabaseError, sqlite3.DatabaseError) as error:
        raise CannotRun(
            f"Dagster cannot use its run log: {getattr(error, 'orig', error)}. If the disk is not full, "
            f"delete {folder(pipeline.planner.root)}; it holds no scores."
        ) from error


def _launch(pipeline: Pipeline, states: Sequence[CellState]) -> None:
    planner = pipeline.planner
    definitions = build_definitions(planner.root, planner.recipe, pipeline)
    score, publish = map(definitions.resolve_job_def, (SCORE_JOB, PUBLISH_JOB))
    with open_instance(planner.root) as instance:
        options: dict[str, Any] = {"instance": instance, "run_config": QUIET, "tags": {"launched_by": "cli"}}
        end_dead_runs(instance, planner.root)
        partitions.register(instance, list(planner.catalog.models), list(planner.catalog.suites))
        published_at = time.monotonic()
        for partition, cells in by_partition(state for state in states if state.needs_run).items():
            if time.monotonic() - published_at > PUBLISH_EVERY_SECONDS:
                publish.execute_in_process(**options)
                published_at = time.monotonic()
            key = partitions.to_key(partition)
            score.execute_in_process(
                partition_key=key, asset_selection=assets.selection(planner.registry, cells), **options
            )
        publish.execute_in_process(**options)

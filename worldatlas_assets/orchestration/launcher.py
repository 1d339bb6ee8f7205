"""Brings cells up to date with Dagster runs in this process, which share its catalog and its workers."""

import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import dagster as dg
from sqlalchemy.exc import DatabaseError

from metric_impl.errors import CannotRun
from worldatlas_assets.catalog import Partition
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.orchestration import assets, partitions
from worldatlas_assets.orchestration.instance import alive, end_dead_runs, folder, open_instance
from worldatlas_assets.orchestration.jobs import asset_definitions
from worldatlas_assets.orchestration.names import PUBLISH_JOB, SCORE_JOB
from worldatlas_assets.orchestration.resources import Session
from worldatlas_assets.orchestration.run_log import RunLog
from worldatlas_assets.planning.planner import CellState, by_partition

# Scoring goes on for this many times as long as the last publication took, before the next one.
SCORING_PER_PUBLISHING = 3
# On the command line nobody watches the board of a short run fill.
FIRST_PUBLICATION_SECONDS = 120
CANCELING = {dg.DagsterEventType.RUN_CANCELING, dg.DagsterEventType.RUN_CANCELED}
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(pipeline: Pipeline, states: Sequence[CellState], backfill: dg.DagsterRun | None = None) -> None:
    """Publishes as models finish, and at the end. `backfill` is the run from the UI that this is part of."""
    try:
        with open_instance(pipeline.planner.root) as instance:
            launcher = _Launcher(pipeline, instance, backfill)
            with launcher.log.holding():
                launcher.bring_up_to_date(states)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except dg.Failure as failure:
        raise failure.__context__ or failure from None
    except (DatabaseError, sqlite3.DatabaseError) as error:
        raise CannotRun(
            f"Dagster cannot use its run log: {getattr(error, 'orig', error)}. If the disk is not full, "
            f"delete {folder(pipeline.planner.root)}; it holds no scores."
        ) from error


class _Launcher:
    def __init__(
        self, pipeline: Pipeline, instance: dg.DagsterInstance, backfill: dg.DagsterRun | None
    ) -> None:
        self.pipeline, self.planner = pipeline, pipeline.planner
        self.instance, self.log, self.backfill = instance, RunLog(instance), backfill
        session = Session(self.planner.root, lambda: pipeline, pipeline)
        self.definitions = asset_definitions(self.planner.recipe, session)

    def bring_up_to_date(self, states: Sequence[CellState]) -> None:
        planner, registry = self.planner, self.planner.registry
        end_dead_runs(self.instance, planner.root)
        partitions.register(self.instance, list(planner.catalog.models), list(planner.catalog.suites))
        work = by_partition(state for state in states if state.needs_run)
        stages = {p: found for p, cells in work.items() if (found := assets.open_stages(registry, cells))}
        self.pipeline.dispatcher.expect(stages.items())
        for first, last in self._ranges({p: cells for p, cells in work.items() if p not in stages}):
            ends = {"start": partitions.to_key(first), "end": partitions.to_key(last)}
            tags = {f"dagster/asset_partition_range_{end}": str(key) for end, key in ends.items()}
            self._run(SCORE_JOB, tags, asset_selection=assets.selection(registry, work[first]))
        due = time.monotonic() + (0 if self.backfill else FIRST_PUBLICATION_SECONDS)
        for index, partition in enumerate(stages):
            if index and time.monotonic() > due:
                began = time.monotonic()
                self._run(PUBLISH_JOB, {})
                due = time.monotonic() + SCORING_PER_PUBLISHING * (time.monotonic() - began)
            selected = assets.selection(registry, work[partition])
            self._run(SCORE_JOB, {}, partition_key=partitions.to_key(partition), asset_selection=selected)
        self._run(PUBLISH_JOB, {})

    def _ranges(self, work: dict[Partition, list[CellState]]) -> Iterator[tuple[Partition, Partition]]:
        """Neighbours in Dagster's order that have the same metrics to calibrate. One run takes them all."""
        for suite in self.planner.catalog.suites:
            every = [Partition(model, suite) for model in partitions.registered(self.instance, "model")]
            for metrics, alike in groupby(every, lambda p: [state.cell.metric for state in work.get(p, [])]):
                if metrics:
                    group = list(alike)
                    yield group[0], group[-1]

    def _run(self, job: str, tags: dict[str, str], **selection: Any) -> None:
        run_id, origin = str(uuid.uuid4()), self.backfill.run_id if self.backfill else "cli"
        # Only the process that launched such a run could launch it again.
        tags = tags | {"launched_by": origin, "dagster/max_retries": "0"}
        self.pipeline.dispatcher.on_poll = partial(self._stop_if_canceled, run_id)
        with alive(self.planner.root, run_id), self.log.holding(run_id):
            self.definitions.resolve_job_def(job).execute_in_process(
                QUIET, self.instance, run_id=run_id, tags=tags, **selection
            )
            self._stop_if_canceled(run_id)

    def _stop_if_canceled(self, run_id: str) -> None:
        """The UI cannot reach a run in this process; it only marks it."""
        if self.instance.get_records_for_run(run_id, of_type=CANCELING, limit=1).records:
            # Whoever cancels a part means the whole, which would otherwise be resumed.
            if self.backfill:
                self.instance.report_run_canceling(self.backfill)
            raise dg.DagsterExecutionInterruptedError

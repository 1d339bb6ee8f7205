"""The one action: score exactly the planner's cells, and publish as models finish."""

import dagster as dg
from pydantic import Field

from worldatlas_assets.orchestration.launcher import launch
from worldatlas_assets.orchestration.names import BACKFILL_JOB
from worldatlas_assets.orchestration.resources import DEVICE_POOL, Session
from worldatlas_assets.planning import status
from worldatlas_assets.publishing.publish import Snapshot


class Among(dg.Config):
    models: list[str] = Field([], description="Only these. By default, all.")
    suites: list[str] = Field([], description="Only these. By default, all.")
    metrics: list[str] = Field([], description="Only these. By default, all.")


@dg.op(pool=DEVICE_POOL)
def bring_up_to_date(
    context: dg.OpExecutionContext, config: Among, scoring: dg.ResourceParam[Session]
) -> None:
    """Starts a run for each model × suite that has work. They share this run's loaded networks."""
    with scoring.step(context.log) as pipeline:
        planner = pipeline.planner
        states = planner.plan(planner.cells(config.models, config.suites, config.metrics))
        workload = planner.workload(states)
        context.log.info(status.forecast(planner, states, workload))
        if any(state.needs_run for state in states) or not Snapshot(planner).is_published():
            pipeline.progress.expect(workload.to_compute)
            with pipeline.progress.telling(context.log.info):
                launch(pipeline, states, context.run)


@dg.job(
    name=BACKFILL_JOB,
    description="Scores exactly what is stale, and publishes as models finish. "
    "[See what that is, and its cost](/assets/plan), before you launch it.",
)
def backfill_what_is_stale() -> None:
    bring_up_to_date()

"""Assembles the definitions for a recipe."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import dagster as dg

from metric_impl.recipe import Recipe
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.orchestration import assets, reports, sensors
from worldatlas_assets.orchestration.instance import alive
from worldatlas_assets.planning.planner import Planner


def build_definitions(root: Path, recipe: Recipe, shared: Pipeline | None = None) -> dg.Definitions:
    """With `shared`, all runs use that one pipeline, and so one catalog and one set of workers."""

    @dg.resource(description="The workspace's catalog, store and workers.")
    def pipeline(context: dg.InitResourceContext) -> Iterator[Pipeline]:
        assert context.run is not None
        with (
            alive(root, context.run.run_id),
            nullcontext(shared) if shared else Pipeline(Planner(root)) as own,
        ):
            yield own

    metrics = list(recipe.protocol.metrics)
    scoring = [
        assets.videos,
        *(
            assets.evidence_assets(recipe, name, stages)
            for name, stages in recipe.registry.passes_of(recipe.registry.stages_of(metrics)).items()
        ),
        *(assets.raw_asset(recipe, metric) for metric in metrics),
        *(assets.calibrated_asset(recipe, metric) for metric in metrics),
    ]
    published = reports.published_assets(metrics)
    jobs = [
        dg.define_asset_job(sensors.SCORE_JOB, scoring, description="Brings one model × suite up to date."),
        dg.define_asset_job(sensors.PUBLISH_JOB, [published], description="Rebuilds results.duckdb."),
    ]
    republish = dg.AutomationConditionSensorDefinition(
        "publish_new_scores", target=[published], default_status=dg.DefaultSensorStatus.RUNNING
    )
    defined = {key for definition in scoring for key in definition.keys}
    return dg.Definitions(
        assets=[*scoring, published, reports.plan],
        jobs=jobs,
        sensors=[sensors.workspace_sensor(root, jobs, defined), republish],
        # Assets keep their own files; nothing passes between steps.
        resources={"pipeline": pipeline, "io_manager": dg.mem_io_manager},
        executor=dg.in_process_executor,
    )

"""The assets of a recipe, and the jobs that materialize them."""

from typing import Any

import dagster as dg

from metric_impl.recipe import Recipe
from worldatlas_assets.orchestration import assets, checks, published
from worldatlas_assets.orchestration.names import PUBLISH_JOB, SCORE_JOB


def asset_definitions(recipe: Recipe, scoring: Any) -> dg.Definitions:
    metrics = list(recipe.protocol.metrics)
    layers = [assets.evidence_assets(recipe), assets.raw_assets(recipe), assets.calibrated_assets(recipe)]
    scores, results = [assets.find_videos, *layers], published.published_assets(metrics)
    covered = checks.every_model_covered([assets.key("raw", metric) for metric in metrics], published.RESULTS)
    of_results = dg.AssetSelection.checks(covered)
    return dg.Definitions(
        assets=[*scores, results],
        asset_checks=[covered],
        jobs=[
            dg.define_asset_job(
                SCORE_JOB,
                dg.AssetSelection.assets(*scores) - of_results,
                description="Brings one model × suite up to date.",
            ),
            dg.define_asset_job(
                PUBLISH_JOB,
                dg.AssetSelection.assets(results) | of_results,
                description="Rebuilds results.duckdb.",
            ),
        ],
        resources={"scoring": scoring},
        executor=dg.in_process_executor,
    )

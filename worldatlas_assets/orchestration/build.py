"""Assembles the code location for a workspace."""

from pathlib import Path

import dagster as dg

from metric_impl.recipe import Recipe
from worldatlas_assets.orchestration.backfill import backfill_what_is_stale
from worldatlas_assets.orchestration.jobs import asset_definitions
from worldatlas_assets.orchestration.plan import make_plan
from worldatlas_assets.orchestration.resources import Scoring
from worldatlas_assets.orchestration.sensors import workspace_sensor


def build_definitions(root: Path, recipe: Recipe) -> dg.Definitions:
    scores = asset_definitions(recipe, Scoring(root=root))
    sensor = workspace_sensor(root, [*(scores.jobs or ()), backfill_what_is_stale])
    return dg.Definitions.merge(
        scores, dg.Definitions(assets=[make_plan], jobs=[backfill_what_is_stale], sensors=[sensor])
    )

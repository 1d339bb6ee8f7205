"""The asset `plan`: what is stale, why, and what a backfill would cost."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import dagster as dg

from worldatlas_assets.orchestration.assets import Result
from worldatlas_assets.orchestration.metadata import table
from worldatlas_assets.orchestration.names import BACKFILL_JOB, LOCATION
from worldatlas_assets.orchestration.resources import Session
from worldatlas_assets.planning import status
from worldatlas_assets.planning.planner import CellState, Planner

PLAN, ALL_CURRENT = dg.AssetKey("plan"), "all_cells_current"
LAUNCHPAD = f"/locations/{LOCATION}/jobs/{BACKFILL_JOB}/playground/setup?config="
CHOICES = """
# Press Launch Run. What is null here comes from worldatlas.toml.
resources:
  scoring:
    config:
      device: null
      workers: null
      scheduler: null
"""

Report = dict[str, Any]


def report(planner: Planner, states: Sequence[CellState]) -> Report:
    stale = [{**state.cell._asdict(), "why": planner.why(state)} for state in states if state.needs_run]
    summary = status.forecast(planner, states, planner.workload(states))
    cost = textwrap.indent(textwrap.fill(summary, 80), "# ")
    link = f"[**Backfill what is stale**]({LAUNCHPAD}{quote(cost + CHOICES)})"
    return {
        "summary": summary,
        **({"action": dg.MetadataValue.md(link)} if stale else {}),
        "stale_cells": len(stale),
        "stale": table(stale),
        "warnings": table([{"warning": warning} for warning in status.warnings(planner, states)]),
    }


def verdict(found: Report) -> dict[str, Any]:
    """A report that holds only a summary tells why nothing can run."""
    severity = dg.AssetCheckSeverity.WARN if "stale_cells" in found else dg.AssetCheckSeverity.ERROR
    passed = found.get("stale_cells") == 0
    return {"passed": passed, "metadata": found, "severity": severity, "description": found["summary"]}


# It has no parents, or Dagster would mark it as unsynced whenever one of them is materialized.
@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            PLAN,
            description="What is stale and why, what it would cost, and the link that backfills it.",
            group_name="planning",
        )
    ],
    check_specs=[dg.AssetCheckSpec(ALL_CURRENT, asset=PLAN, description="A run would have nothing to do.")],
)
def make_plan(context: dg.AssetExecutionContext, scoring: dg.ResourceParam[Session]) -> Iterator[Result]:
    with scoring.step(context.log) as pipeline:
        found = report(pipeline.planner, pipeline.planner.plan())
    yield dg.MaterializeResult(metadata=found, check_results=[dg.AssetCheckResult(**verdict(found))])

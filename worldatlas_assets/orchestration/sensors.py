"""Watches the workspace: registers models, reports what is stale and, if asked to, scores it."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import dagster as dg

from metric_impl.errors import CannotRun
from metric_impl.files import fingerprint
from worldatlas_assets.orchestration import assets, partitions, reports
from worldatlas_assets.orchestration.instance import end_dead_runs
from worldatlas_assets.planning.planner import CellState, Planner, by_partition
from worldatlas_assets.results.publish import Snapshot

SETTLE_SECONDS = 60
SCORE_JOB, PUBLISH_JOB = "score", "publish"


def is_settled(folder: Path) -> bool:
    """Whether nothing in it has been written lately. A copy can keep old mtimes, but not ctimes."""
    recent = time.time() - SETTLE_SECONDS
    try:
        for parent, _, files in os.walk(folder):
            if any(os.lstat(path).st_ctime > recent for path in (parent, *(f"{parent}/{f}" for f in files))):
                return False
    except FileNotFoundError:  # Renamed under us, as copying tools do.
        return False
    return True


def workspace_sensor(root: Path, jobs: Sequence[Any], defined: set[dg.AssetKey]) -> dg.SensorDefinition:
    @dg.sensor(jobs=jobs, minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
    def watch_workspace(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Registers fully copied model folders, updates `plan`, and scores if `auto_score` is on."""
        end_dead_runs(context.instance, root)
        try:
            return _evaluate(context, Planner(root), defined)
        except CannotRun as error:
            raise dg.Failure(str(error)) from None

    return watch_workspace


def _evaluate(
    context: dg.SensorEvaluationContext, planner: Planner, defined: set[dg.AssetKey]
) -> dg.SensorResult:
    catalog = planner.catalog
    settled = [model for model, folder in catalog.models.items() if is_settled(folder.root)]
    copying = catalog.models.keys() - settled
    partitions.register(context.instance, settled, list(catalog.suites), keep=copying)
    # A model that is known already stays in the plan, but is not scored until it has settled.
    known = {unquote(key) for key in context.instance.get_dynamic_partitions("model")}
    states = planner.plan(cell for cell in planner.cells() if cell.model in known)

    # The cursor holds what has been reported or requested, for as long as it stays true.
    before: dict[str, str] = json.loads(context.cursor or "{}")
    after = {"plan": fingerprint([(state.cell, planner.why(state)) for state in states])}
    events = _plan_events(planner, states) if after["plan"] != before.get("plan") else []
    requests = {}
    if planner.workspace.settings.auto_score:
        for partition, cells in by_partition(
            s for s in states if s.stale and s.cell.model in settled
        ).items():
            key = partitions.to_key(partition)
            after[key] = fingerprint(
                planner.recipe.fingerprints, [planner.raw_inputs(state.cell) for state in cells]
            )
            if selected := [asset for asset in assets.selection(planner.registry, cells) if asset in defined]:
                requests[str(key)] = dg.RunRequest(
                    job_name=SCORE_JOB, partition_key=key, asset_selection=selected
                )
    # A removed model, or a protocol changed back, needs no scoring but does need publishing.
    if states and not copying and not any(state.stale for state in states):
        snapshot = Snapshot(planner)
        if not snapshot.is_published():
            after[PUBLISH_JOB] = snapshot.digest
            requests[PUBLISH_JOB] = dg.RunRequest(job_name=PUBLISH_JOB)
    fresh = [
        request.with_replaced_attrs(run_key=f"{name}:{after[name]}:{context.last_tick_completion_time}")
        for name, request in requests.items()
        if after[name] != before.get(name)
    ]
    waiting = f"Still being copied: {', '.join(sorted(copying))}." if copying else "Nothing to launch."
    return dg.SensorResult(fresh, None if fresh else waiting, json.dumps(after), asset_events=events)


def _plan_events(planner: Planner, states: Sequence[CellState]) -> list[Any]:
    metadata = reports.plan_metadata(planner, states)
    evaluation = dg.AssetCheckEvaluation(
        reports.PLAN,
        reports.ALL_CURRENT,
        not metadata["stale_cells"],
        metadata,
        severity=dg.AssetCheckSeverity.WARN,
    )
    return [dg.AssetMaterialization(reports.PLAN, metadata["summary"], metadata), evaluation]

"""Watches the workspace. What it launches follows from what is stale and which runs are alive."""

import time
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import BaseModel

from metric_impl.errors import CannotRun
from metric_impl.files import fingerprint
from worldatlas_assets.orchestration import partitions, plan
from worldatlas_assets.orchestration.assets import key
from worldatlas_assets.orchestration.instance import UNDER_WAY, end_dead_runs, settings_digest
from worldatlas_assets.orchestration.names import BACKFILL_JOB, PUBLISH_JOB
from worldatlas_assets.planning.guard import admit_writer
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.publishing.publish import Snapshot

SETTLE_SECONDS = 60
# Unless a run ends or the settings change, the files are looked at this seldom, or for a tenth of the time.
REST_SECONDS, REST_PER_LOOK = 10, 9
MAX_ATTEMPTS, SECONDS_BETWEEN_ATTEMPTS = 3, 60
WORK_TAG = "worldatlas/work"
NOTHING = "Nothing to launch."
ALIVE = [dg.DagsterRunStatus.QUEUED, *UNDER_WAY]
ENDED = dg.RunsFilter(statuses=[dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")])

Decision = dg.RunRequest | str
"""A run, or why there is none."""


class Cursor(BaseModel):
    occasion: str = ""
    rest_until: float = 0
    plan: str = ""
    said: str = ""


def workspace_sensor(root: Path, jobs: Sequence[Any]) -> dg.SensorDefinition:
    @dg.sensor(jobs=jobs, minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
    def watch_workspace(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Registers copied models, keeps `plan` fresh, publishes new scores, and obeys `auto_score`."""
        instance, before, began = (
            context.instance,
            Cursor.model_validate_json(context.cursor or "{}"),
            time.time(),
        )
        end_dead_runs(instance, root)
        busy = {run.job_name for run in instance.get_runs(dg.RunsFilter(statuses=ALIVE))}
        try:
            # A backfill starts many runs, and publishes by itself.
            runs = None if BACKFILL_JOB in busy else [instance.get_run_ids(ENDED, limit=1), sorted(busy)]
            occasion = fingerprint(settings_digest(root), runs)
            if occasion == before.occasion and began < before.rest_until:
                return dg.SensorResult(skip_reason=before.said)
            found, decision = _look(instance, Planner(root), busy)
        except (CannotRun, OSError) as error:
            occasion, found, decision = "", {"summary": str(error)}, str(error)
        after = Cursor(
            occasion=occasion,
            rest_until=time.time() + max(REST_SECONDS, REST_PER_LOOK * (time.time() - began)),
            plan=fingerprint(repr(found)),
            said=decision if isinstance(decision, str) else f"Launched {decision.job_name}.",
        )
        events: list[Any] = [
            dg.AssetMaterialization(plan.PLAN, found["summary"], found),
            dg.AssetCheckEvaluation(plan.PLAN, plan.ALL_CURRENT, **plan.verdict(found)),
        ]
        return dg.SensorResult(
            run_requests=None if isinstance(decision, str) else [decision],
            skip_reason=decision if isinstance(decision, str) else None,
            cursor=after.model_dump_json(),
            asset_events=events if after.plan != before.plan else [],
        )

    return watch_workspace


def _look(instance: dg.DagsterInstance, planner: Planner, busy: set[str]) -> tuple[plan.Report, Decision]:
    # Before anything is unregistered: a model whose disk is away has not been deleted.
    admit_writer(planner)
    catalog, recent = planner.catalog, time.time() - SETTLE_SECONDS
    settled = [model for model, folder in catalog.models.items() if folder.files.written_at() < recent]
    copying = catalog.models.keys() - settled
    partitions.register(instance, settled, list(catalog.suites), keep=copying)
    snapshot = Snapshot(planner)
    found = plan.report(planner, snapshot.states)

    decision: Decision = f"Still being copied: {', '.join(sorted(copying))}." if copying else NOTHING
    # A video that fails is a row, and its cell is current, so it launches nothing.
    states = [state for state in snapshot.states if state.cell.model not in copying]
    if planner.workspace.settings.auto_score and any(s.stale for s in states) and busy <= {PUBLISH_JOB}:
        work = fingerprint(settings_digest(planner.root), [planner.raw_inputs(s.cell) for s in states])
        among = {"ops": {"bring_up_to_date": {"config": {"models": settled}}}}
        decision = _attempt(instance, BACKFILL_JOB, work, among if copying else None)
    will_publish = isinstance(decision, dg.RunRequest) or busy & {PUBLISH_JOB, BACKFILL_JOB}
    if not will_publish and _is_worth_publishing(instance, snapshot, bool(copying)):
        decision = _attempt(instance, PUBLISH_JOB, snapshot.digest)
    return found, decision


def _is_worth_publishing(instance: dg.DagsterInstance, snapshot: Snapshot, copying: bool) -> bool:
    """New scores always are. An edit that only makes scores stale leaves the board until some arrive."""
    last, fingerprints = snapshot.planner.revisions.current(), snapshot.planner.recipe.fingerprints
    published = {
        (cell.model, cell.suite, cell.metric): (cell.part, last.metrics[cell.metric].fingerprint)
        for cell in (last.cells if last else ())
        if last and cell.part
    }
    # A calibration that was never published waits until its asset is materialized.
    applied = instance.get_latest_materialization_code_versions([key("calibrated", m) for m in fingerprints])
    known = {
        *applied.values(),
        *(m.fingerprint for r in snapshot.planner.past.revisions for m in r.metrics.values()),
    }
    current = {
        state.cell: (state.raw.part, fingerprints[state.cell.metric])
        for state in snapshot.states
        if state.raw and (not state.stale or fingerprints[state.cell.metric] in known)
    }
    on_the_board = {(model, suite) for model, suite, _ in published}
    withdraws = any(state.stale and state.partition in on_the_board for state in snapshot.states)
    worth = bool(current.items() - published.items()) or (bool(current) and not withdraws and not copying)
    return worth and not snapshot.is_published()


def _attempt(instance: dg.DagsterInstance, job: str, work: str, config: Any = None) -> Decision:
    """A run, unless the latest ones have been at this very work and it is still there."""
    # The home's path is new with each `worldatlas ui`, so a restart tries afresh.
    work = fingerprint(work, instance.root_directory)
    latest = instance.get_run_records(dg.RunsFilter(job_name=job), limit=MAX_ATTEMPTS)
    attempts = list(takewhile(lambda record: record.dagster_run.tags.get(WORK_TAG) == work, latest))
    again = "Launch it yourself, or restart `worldatlas ui`."
    if attempts and attempts[0].dagster_run.status == dg.DagsterRunStatus.CANCELED:
        return f"The last {job} was canceled. {again}"
    if len(attempts) == MAX_ATTEMPTS:
        return f"{MAX_ATTEMPTS} runs of {job} have not finished this work; their logs say why. {again}"
    recent = time.time() - SECONDS_BETWEEN_ATTEMPTS
    if attempts and attempts[0].dagster_run.is_failure and attempts[0].update_timestamp.timestamp() > recent:
        return f"The last {job} failed. The next attempt comes within a minute."
    return dg.RunRequest(job_name=job, run_config=config, tags={WORK_TAG: work})

"""The work behind the assets: evidence, raw scores, calibrated scores. Each step skips what is current."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from rich.console import Console

from metric_impl.errors import CannotRun, Failed, Unscored
from metric_impl.evidence import Evidence, Outcome
from metric_impl.job import Job
from metric_impl.measuring import raw_score
from metric_impl.recipe import weights_unavailable
from worldatlas_assets.catalog import Entry, Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.execution.executors import start_executor
from worldatlas_assets.execution.interface import Executor
from worldatlas_assets.execution.progress import Progress
from worldatlas_assets.planning.guard import admit_writer
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.store.parts import Cell, Receipt, merged
from worldatlas_assets.store.recipes import remember_weights
from worldatlas_assets.store.rows import score_table

FILES_CHANGED = Failed(
    "changed_during_run", "Its files changed while it was scored. Run again.", transient=True
)


class NotReady(CannotRun):
    """An earlier step has not made what this one reads."""


class Pipeline:
    def __init__(
        self,
        planner: Planner,
        device: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        settings = planner.workspace.settings
        self.planner = planner
        self.progress = Progress(Console(quiet=True), {}, planner.pace)
        self.computed = 0
        """Evidence made so far, counted as in `Workload`."""
        if not (workers or scheduler):
            scheduler = settings.scheduler
        self._placement = (device or settings.device, workers or 1, scheduler)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        admit_writer(self.planner)
        remember_weights(self.planner.root, self.planner.recipe)
        return self

    def __exit__(self, *exception: object) -> None:
        self.planner.catalog.hashes.save()
        self._stack.close()

    @cached_property
    def _executor(self) -> Executor:
        return start_executor(self._stack, self.planner.root, *self._placement)

    def measure(self, partition: Partition, stages: Collection[str], retry: bool) -> dict[str, list[Outcome]]:
        """Each entry's outcome, without arrays. Computes absent ones and, if `retry`, transient failures."""
        planner, entries = self.planner, self.planner.catalog.entries(partition)
        found = {stage: [stored(planner, entry, stage, retry) for entry in entries] for stage in stages}

        def jobs() -> Iterator[tuple[int, Job]]:
            # Pass by pass, so that one network at a time is at work.
            for together in planner.registry.passes_of(stages).values():
                for index, entry in enumerate(entries):
                    for stage in together:
                        # Another run, or a copy of this video, may have supplied it since.
                        found[stage][index] = found[stage][index] or stored(planner, entry, stage, retry)
                    if lacking := [stage for stage in together if found[stage][index] is None]:
                        yield index, job_for(planner, entry, lacking)

        if any(None in outcomes for outcomes in found.values()):
            self.progress.describe(str(partition))
            for index, measured in self._executor(jobs()):
                self.computed += len(planner.registry.work(measured))
                self.progress.advance(measured)
                for stage, outcome in keep(planner, entries[index], measured).items():
                    if stage in found:
                        found[stage][index] = outcome
        return {stage: [o for o in outcomes if o is not None] for stage, outcomes in found.items()}

    def raw(self, cell: Cell) -> Receipt:
        planner, state = self.planner, self.planner.state(cell)
        if state.raw and not state.needs_raw:
            return state.raw
        metric, entries = planner.registry.metrics[cell.metric], planner.catalog.entries(state.partition)
        # Evidence that turns out to be damaged is made again here.
        outcomes = self.measure(state.partition, [metric.stage], retry=False)[metric.stage]
        table = score_table(
            (entry.case.sample_id, entry.seed, raw_score(metric, outcome, entry.case.fps or None))
            for entry, outcome in zip(entries, outcomes, strict=True)
        )
        transient = sum(isinstance(outcome, Unscored) and outcome.transient for outcome in outcomes)
        versions = merged(o.facts.get("versions", {}).items() for o in outcomes if isinstance(o, Evidence))
        fingerprint = planner.recipe.raw_fingerprints[cell.metric]
        return planner.parts.write_raw(
            cell, fingerprint, planner.raw_inputs(cell), table, transient, versions
        )

    def calibrated(self, cell: Cell) -> Receipt:
        """Arithmetic alone: it raises `NotReady` where the raw scores are stale."""
        state = self.planner.state(cell)
        if state.raw is None:
            raise NotReady(f"The raw {cell.metric} of {state.partition} is stale. Materialize that first.")
        calibration = self.planner.protocol.metrics[cell.metric].calibration
        fingerprint = self.planner.recipe.fingerprints[cell.metric]
        return state.calibrated or self.planner.parts.write_calibrated(
            cell, fingerprint, state.raw, calibration
        )

    def reopen_failures(self, cells: Collection[Cell]) -> None:
        """Makes the lasting failures of these cells transient, so that the run tries them again."""
        planner = self.planner
        for state in planner.plan(cells):
            if state.raw and not state.raw.counts.get("failed"):
                continue
            reopened = 0
            for stage in planner.registry.stages_of([state.cell.metric]):
                for key in planner.keys.all(state.partition, stage):
                    if isinstance(key, str) and isinstance(
                        o := planner.evidence.read(stage, key, False), Failed
                    ):
                        planner.evidence.write(stage, key, Failed(o.reason, o.message, transient=True))
                        reopened += stage == planner.stage(state.cell)
            if state.raw and reopened:
                fingerprint = planner.recipe.raw_fingerprints[state.cell.metric]
                receipt = state.raw.model_copy(update={"transient": reopened})
                receipt.save(planner.parts.receipt_path("raw", state.cell, fingerprint))


def stored(planner: Planner, entry: Entry, stage: str, retry: bool) -> Outcome | None:
    """Without arrays. None where there is something to compute."""
    key = planner.keys.of(entry, stage)
    if isinstance(key, Unscored):
        return key
    outcome = planner.evidence.read(stage, key, arrays=False)
    if outcome is not None and not (retry and isinstance(outcome, Unscored) and outcome.transient):
        return outcome
    absent = planner.recipe.absent[stage]
    return weights_unavailable(absent) if absent else None


def job_for(planner: Planner, entry: Entry, stages: Sequence[str]) -> Job:
    """It also makes whatever those stages need and the store lacks."""
    assert isinstance(entry.video, Prediction)
    wanted, earlier, case = list(stages), {}, entry.case
    for stage in wanted:
        for need in set(planner.registry.stages[stage].needs) - {*wanted}:
            if isinstance(found := planner.evidence.read(need, str(planner.keys.of(entry, need))), Evidence):
                earlier[need] = found
            else:
                wanted.append(need)
    image = Path(case.input_path) if case.input_path else None
    inputs = case.sample_id, entry.mask_source(), image, case.fps or None, earlier
    return Job(Path(entry.video.path), tuple(wanted), planner.recipe, *inputs)


def keep(planner: Planner, entry: Entry, measured: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Stores the outcomes, and returns them without arrays."""
    # Stored under the old content's name, evidence of new content would be wrong for good.
    if not planner.catalog.unchanged(entry):
        measured = dict.fromkeys(measured, FILES_CHANGED)
    measured = {stage: _without_path(outcome, entry) for stage, outcome in measured.items()}
    for stage, outcome in measured.items():
        planner.evidence.write(stage, str(planner.keys.of(entry, stage)), outcome)
    return {s: Evidence(o.facts) if isinstance(o, Evidence) else o for s, o in measured.items()}


def _without_path(outcome: Outcome, entry: Entry) -> Outcome:
    """Evidence is shared by every file of that content, wherever it lies, so it must name none."""
    if isinstance(outcome, Evidence) or not isinstance(entry.video, Prediction):
        return outcome
    message = outcome.message.replace(f"{entry.video.path}/", "").replace(entry.video.path, "the prediction")
    return type(outcome)(outcome.reason, re.sub("^the ", "The ", message), outcome.transient)

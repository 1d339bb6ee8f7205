"""The work behind the assets: evidence, raw scores, calibrated scores. Each step skips what is current."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from rich.console import Console

from metric_impl.errors import Failed, Unscored
from metric_impl.evidence.job import Job, Outcome
from metric_impl.evidence.record import Evidence
from metric_impl.metrics import METRICS
from metric_impl.recipe import weights_unavailable
from metric_impl.scoring import raw_score
from metric_impl.stages import STAGES, passes_of
from worldatlas_assets.catalog import Entry, Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.executors import Executor, start_executor
from worldatlas_assets.planner import Planner
from worldatlas_assets.progress import Progress
from worldatlas_assets.store import rows
from worldatlas_assets.store.parts import Cell, Receipt
from worldatlas_assets.store.recipes import remember_weights

FILES_CHANGED = Failed(
    "changed_during_run", "Its files changed while it was scored. Run again.", transient=True
)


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
        """Network evidence made so far, counted once per video and network."""
        if not (workers or scheduler):
            scheduler = settings.scheduler
        self._placement = (device or settings.device, workers or 1, scheduler)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        remember_weights(self.planner.root, self.planner.recipe)
        return self

    def __exit__(self, *exception: object) -> None:
        self.planner.catalog.hashes.save()
        self._stack.close()

    @cached_property
    def _executor(self) -> Executor:
        return start_executor(self._stack, self.planner.root, *self._placement)

    def measure(self, partition: Partition, stages: Collection[str], retry: bool) -> dict[str, list[Outcome]]:
        """Each case's outcome, without arrays. Computes absent ones and, if `retry`, passing failures."""
        entries = self.planner.catalog.entries(partition)
        found = {stage: [self._stored(entry, stage, retry) for entry in entries] for stage in stages}

        def jobs() -> Iterator[tuple[int, Job]]:
            # Pass by pass, so that one network at a time is at work.
            for together in passes_of(stages).values():
                for index, entry in enumerate(entries):
                    for stage in together:
                        # Another run, or a copy of this video, may have supplied it since.
                        found[stage][index] = found[stage][index] or self._stored(entry, stage, retry)
                    if lacking := [stage for stage in together if found[stage][index] is None]:
                        yield index, self._job(entry, lacking)

        if any(None in outcomes for outcomes in found.values()):
            self.progress.describe(str(partition))
            for index, measured in self._executor(jobs()):
                for stage, outcome in self._keep(entries[index], measured).items():
                    if stage in found:
                        found[stage][index] = outcome
        return {stage: [o for o in outcomes if o is not None] for stage, outcomes in found.items()}

    def raw(self, cell: Cell) -> Receipt:
        state = self.planner.state(cell)
        if state.raw and not state.retry:
            return state.raw
        stage = METRICS[cell.metric].stage
        entries = self.planner.catalog.entries(state.partition)
        outcomes = self.measure(state.partition, [stage], retry=False)[stage]
        table = rows.raw_table(
            (entry.case.sample_id, raw_score(cell.metric, outcome, entry.case.fps or None))
            for entry, outcome in zip(entries, outcomes, strict=True)
        )
        pending = sum(isinstance(outcome, Unscored) and outcome.transient for outcome in outcomes)
        fingerprint = self.planner.recipe.raw_fingerprints[cell.metric]
        return self.planner.parts.write(
            "raw", cell, fingerprint, self.planner.raw_inputs(cell), table, pending
        )

    def calibrated(self, cell: Cell) -> Receipt:
        state = self.planner.state(cell)
        if state.calibrated:
            return state.calibrated
        raw = state.raw or self.raw(cell)
        fingerprint = self.planner.recipe.fingerprints[cell.metric]
        calibration = self.planner.protocol.metrics[cell.metric].calibration
        table = rows.calibrate(self.planner.parts.read(raw.part), calibration, fingerprint)
        return self.planner.parts.write("calibrated", cell, fingerprint, raw.part, table, raw.pending)

    def reopen_failures(self, cells: Collection[Cell]) -> None:
        """Makes the lasting failures of these cells passing ones, which the run then tries again."""
        for state in self.planner.plan(cells):
            if state.raw and not state.raw.counts.get("failed"):
                continue
            stage, reopened = METRICS[state.cell.metric].stage, 0
            for entry in self.planner.catalog.entries(state.partition):
                for name in (*STAGES[stage].needs, stage):
                    key = self.planner.key(entry, name)
                    outcome = self._stored(entry, name, retry=False)
                    if isinstance(key, str) and isinstance(outcome, Failed):
                        self.planner.evidence.write(name, key, Failed(outcome.reason, outcome.message, True))
                        reopened += name == stage
            if state.raw and reopened:
                fingerprint = self.planner.recipe.raw_fingerprints[state.cell.metric]
                receipt = state.raw.model_copy(update={"pending": reopened})
                receipt.save(self.planner.parts.receipt_path("raw", state.cell, fingerprint))

    def _stored(self, entry: Entry, stage: str, retry: bool) -> Outcome | None:
        key = self.planner.key(entry, stage)
        if isinstance(key, Unscored):
            return key
        outcome = self.planner.evidence.read(stage, key, arrays=False)
        if outcome is not None and not (retry and isinstance(outcome, Unscored) and outcome.transient):
            return outcome
        absent = self.planner.recipe.absent[stage]
        return weights_unavailable(absent) if absent else None

    def _job(self, entry: Entry, stages: list[str]) -> Job:
        assert isinstance(entry.video, Prediction)
        stored_masks = None
        if "contrast" in stages and "masks" not in stages:
            stored = self.planner.evidence.read("masks", str(self.planner.key(entry, "masks")))
            if isinstance(stored, Evidence):
                stored_masks = stored
            else:
                stages = ["masks", *stages]
        path, recipe = Path(entry.video.path), self.planner.recipe
        return Job(path, entry.case.sample_id, tuple(stages), recipe, entry.mask_source(), stored_masks)

    def _keep(self, entry: Entry, measured: dict[str, Outcome]) -> dict[str, Outcome]:
        self.computed += len({STAGES[stage].network for stage in measured})
        self.progress.advance(measured)
        # Stored under the old content's name, evidence of new content would be wrong for good.
        if not self.planner.catalog.unchanged(entry):
            measured = dict.fromkeys(measured, FILES_CHANGED)
        measured = {stage: _without_path(outcome, entry) for stage, outcome in measured.items()}
        for stage, outcome in measured.items():
            self.planner.evidence.write(stage, str(self.planner.key(entry, stage)), outcome)
        return {s: Evidence(o.facts) if isinstance(o, Evidence) else o for s, o in measured.items()}


def _without_path(outcome: Outcome, entry: Entry) -> Outcome:
    """Evidence is shared by every file of that content, wherever it lies, so it must name none."""
    if isinstance(outcome, Evidence) or not isinstance(entry.video, Prediction):
        return outcome
    message = outcome.message.replace(f"{entry.video.path}/", "").replace(entry.video.path, "the prediction")
    return type(outcome)(outcome.reason, re.sub("^the ", "The ", message), outcome.transient)

"""The work behind the assets: evidence and raw scores. Each step skips what is current."""

from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack
from functools import cache
from typing import Self

from rich.console import Console

from metric_impl.errors import Failed, Unscored
from metric_impl.evidence import Evidence, Outcome
from metric_impl.measuring import raw_score
from worldatlas_assets.catalog import Partition
from worldatlas_assets.execution.dispatch import Dispatcher
from worldatlas_assets.execution.executors import start_executor
from worldatlas_assets.execution.progress import Progress
from worldatlas_assets.planning.guard import admit_writer
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.store.parts import Cell, Receipt, merged
from worldatlas_assets.store.past import remember_cases
from worldatlas_assets.store.recipes import remember_weights
from worldatlas_assets.store.rows import score_table

NOT_KEPT = Failed("io_error", "Its evidence could not be read back. Check the disk.", transient=True)


class Pipeline:
    def __init__(
        self,
        planner: Planner,
        device: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        """Where the arguments name no device, workers or scheduler, the workspace's settings do."""
        settings = planner.workspace.settings
        if not (workers or scheduler):
            workers, scheduler = settings.workers, settings.scheduler
        self.planner, self._stack = planner, ExitStack()
        self.progress = Progress(Console(quiet=True), {}, planner.pace)
        placement = (device or settings.device, workers, scheduler)
        self.dispatcher = Dispatcher(
            planner, lambda: start_executor(self._stack, planner, self.progress.videos, *placement)
        )

    def __enter__(self) -> Self:
        admit_writer(self.planner)
        remember_weights(self.planner.root, self.planner.recipe)
        remember_cases(self.planner.root, (case.name for case in self.planner.catalog.all_cases))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()
        self.planner.catalog.hashes.save()

    @property
    def computed(self) -> int:
        """Evidence made so far, counted as in `Workload`."""
        return self.dispatcher.computed

    def measure(self, partition: Partition, stages: Collection[str], retry: bool) -> dict[str, list[Outcome]]:
        """Each entry's outcome, without arrays. Computes absent ones and, if `retry`, transient failures."""
        entries, look = self.planner.catalog.entries(partition), self.dispatcher.stored
        found = [{stage: look(entry, stage, retry) for stage in stages} for entry in entries]
        lacking = [
            (entry, absent)
            for entry, outcomes in zip(entries, found, strict=True)
            if (absent := [stage for stage, outcome in outcomes.items() if outcome is None])
        ]
        if lacking:
            self.dispatcher.compute(str(partition), lacking, retry, self.progress)
        return {
            stage: [
                outcomes[stage] or look(entry, stage, False) or NOT_KEPT
                for entry, outcomes in zip(entries, found, strict=True)
            ]
            for stage in stages
        }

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
        receipt = Receipt(
            inputs=planner.raw_inputs(cell),
            part=planner.parts.put(table),
            counts=Counter(table["status"].to_pylist()),
            transient=sum(isinstance(outcome, Unscored) and outcome.transient for outcome in outcomes),
            versions=merged(o.facts.get("versions", {}).items() for o in outcomes if isinstance(o, Evidence)),
        )
        receipt.save(planner.parts.receipt_path(cell, planner.recipe.raw_fingerprints[cell.metric]))
        return receipt

    def reopen_failures(self, cells: Collection[Cell]) -> None:
        """Has the run try these cells' lasting failures again, and make their damaged evidence anew."""
        planner, reopen = self.planner, cache(self._reopen)
        for state in planner.plan(cells):
            reopened = 0
            for stage in planner.registry.stages_of([state.cell.metric]):
                keys = (key for key in planner.keys.all(state.partition, stage) if isinstance(key, str))
                failures = sum(reopen(stage, key) for key in keys)
                reopened += failures if stage == planner.stage(state.cell) else 0
            if state.raw and reopened:
                fingerprint = planner.recipe.raw_fingerprints[state.cell.metric]
                receipt = state.raw.model_copy(update={"transient": reopened})
                receipt.save(planner.parts.receipt_path(state.cell, fingerprint))

    def _reopen(self, stage: str, key: str) -> bool:
        """Whether the evidence is a failure, which is then transient. A damaged file is removed."""
        evidence = self.planner.evidence
        outcome = evidence.read(stage, key)
        if isinstance(outcome, Failed):
            evidence.write(stage, key, Failed(outcome.reason, outcome.message, transient=True))
        elif outcome is None and key in evidence.keys(stage):
            # A failing disk raises here, so that it is not taken for damage.
            evidence.path(stage, key).read_bytes()
            evidence.path(stage, key).unlink()
            evidence.keys(stage).discard(key)
        return isinstance(outcome, Failed)

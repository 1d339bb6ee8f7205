"""Decides what is current. The CLI, the assets, the sensor and the publisher all ask here."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from metric_impl.errors import SettingsError, Unscored, require_known
from metric_impl.evidence import VideoFormat
from metric_impl.workers.worker import probe
from worldatlas_assets.catalog import Catalog, Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.planning.keys import Keys
from worldatlas_assets.planning.pace import Pace
from worldatlas_assets.planning.upgrade import open_workspace
from worldatlas_assets.store.evidence import EvidenceStore
from worldatlas_assets.store.parts import Cell, PartStore, Receipt
from worldatlas_assets.store.past import StoredPast
from worldatlas_assets.store.recipes import current_recipe
from worldatlas_assets.store.revisions import RevisionMetric, RevisionStore, now


@dataclass(frozen=True)
class CellState:
    cell: Cell
    raw: Receipt | None
    """None unless current."""
    recalibrated: bool
    """Whether it was last published under another calibration."""
    transient: int
    """Current rows whose cause of failure may have passed, and that a run here would try again."""
    lost: int
    """Current rows whose evidence is gone, and that a run here would make again."""

    @property
    def partition(self) -> Partition:
        return Partition(self.cell.model, self.cell.suite)

    @property
    def stale(self) -> bool:
        return self.raw is None or self.recalibrated

    @property
    def needs_raw(self) -> bool:
        return self.raw is None or bool(self.transient or self.lost)

    @property
    def needs_run(self) -> bool:
        return self.stale or self.needs_raw


@dataclass(frozen=True)
class Workload:
    """Evidence, counted once per video and `Stage.work`."""

    needed: int
    to_compute: dict[str, int]


def by_partition(states: Iterable[CellState]) -> dict[Partition, list[CellState]]:
    groups: dict[Partition, list[CellState]] = {}
    for state in states:
        groups.setdefault(state.partition, []).append(state)
    return groups


class Planner:
    def __init__(self, root: Path, sample: int | None = None) -> None:
        """With a `sample`, it plans for only so many cases of each suite."""
        self.root, self.sample, self.made_at = root, sample, now()
        self.workspace = open_workspace(root)
        self.protocol = self.workspace.protocol
        self.registry = self.protocol.registry
        self.recipe = current_recipe(self.workspace)
        self.past = StoredPast(root)
        self.catalog = Catalog(self.workspace, sample, self.past)
        self.keys = Keys(self.catalog, self.recipe)
        self.evidence = EvidenceStore(root)
        self.parts = PartStore(root, self.catalog.hashes, sample)
        self.revisions = RevisionStore(root)

    def cells(
        self, models: Collection[str] = (), suites: Collection[str] = (), metrics: Collection[str] = ()
    ) -> list[Cell]:
        """The cells among those named; naming none means all."""
        if not self.catalog.all_cases and (manifest := self.workspace.settings.manifest):
            raise SettingsError(f"{manifest} has no cases. To list them: {self.catalog.findings.add_command}")
        require_known("model", models, self.catalog.models)
        require_known("suite", suites, self.catalog.suites)
        chosen = self.protocol.select(metrics)
        return [
            Cell(model, suite, metric)
            for model, suite in self.catalog.partitions
            if (not models or model in models) and (not suites or suite in suites)
            for metric in self.protocol.metrics_of(suite)
            if metric in chosen
        ]

    def stage(self, cell: Cell) -> str:
        return self.registry.metrics[cell.metric].stage

    def raw_inputs(self, cell: Cell) -> str:
        return self.keys.digest(Partition(cell.model, cell.suite), self.stage(cell))

    def state(self, cell: Cell) -> CellState:
        raw, last = self._receipt(cell), self._last_published.get(cell)
        if raw and not (raw.inputs == self.raw_inputs(cell) and self.parts.intact(raw.part)):
            raw = None
        recalibrated = last is not None and last.calibration != self.protocol.metrics[cell.metric].calibration
        if raw is None or self.recipe.absent[self.stage(cell)]:
            return CellState(cell, raw, recalibrated, 0, 0)
        return CellState(cell, raw, recalibrated, raw.transient, self._lost(cell))

    def plan(self, cells: Iterable[Cell] | None = None) -> list[CellState]:
        states = [self.state(cell) for cell in (self.cells() if cells is None else cells)]
        self.catalog.hashes.save()
        return states

    def notice_publication(self) -> None:
        self.past = StoredPast(self.root)
        vars(self).pop("_last_published", None)

    def why(self, state: CellState) -> str | None:
        """Why a run has work in this cell."""
        cell = state.cell
        if not state.stale:
            lost = f"the evidence of {state.lost} videos is gone" if state.lost else None
            return f"{state.transient} to try again" if state.transient else lost
        last = self._last_published.get(cell)
        now, before = self.recipe.deciders(cell.metric), last.deciders if last else None
        reasons = []
        if before is not None:
            changed = [key for key in before | now if now.get(key) != before.get(key)]
            reasons = [f"{key}: {_short(before.get(key))} → {_short(now.get(key))}" for key in changed]
        if (raw := self._receipt(cell)) and raw.inputs != self.raw_inputs(cell):
            reasons.append("videos, masks or cases changed")
        return "; ".join(reasons) or ("not scored yet" if before is None else "stored scores are incomplete")

    def workload(self, states: Iterable[CellState]) -> Workload:
        needed, to_compute, counted = 0, Counter[str](), set[str]()
        stages_of, work = self.registry.stages_of, self.registry.work
        for partition, cells in by_partition(states).items():
            open_stages = stages_of(state.cell.metric for state in cells if state.needs_raw)
            open_stages = [stage for stage in open_stages if not self.recipe.absent[stage]]
            retried = stages_of(state.cell.metric for state in cells if state.transient)
            stages = [s for s in stages_of(state.cell.metric for state in cells) if self._has_weights(s)]
            for row in zip(*(self.keys.all(partition, stage) for stage in stages), strict=True):
                keys = {stage: key for stage, key in zip(stages, row, strict=True) if isinstance(key, str)}
                lacking = {
                    stage: key
                    for stage, key in keys.items()
                    if stage in open_stages and key not in counted  # A second copy of a video costs nothing.
                    if key not in self.evidence.keys(stage)
                    or (stage in retried and self._is_transient(stage, key))
                }
                counted.update(lacking.values())
                needed += len(work(keys))
                to_compute.update(work(lacking))
        return Workload(needed, to_compute)

    @cached_property
    def pace(self) -> Pace:
        def sample_clip() -> VideoFormat | None:
            videos = (entry.video for p in self.catalog.partitions for entry in self.catalog.entries(p))
            # A worker looks, since a video can crash its decoder.
            return next((probe(Path(video.path)) for video in videos if isinstance(video, Prediction)), None)

        return Pace(self.recipe, self.root / "cache" / "pace.json", sample_clip)

    def _lost(self, cell: Cell) -> int:
        partition, rows = Partition(cell.model, cell.suite), set()
        for stage in self.registry.stages_of([cell.metric]):
            keys, stored = self.keys.all(partition, stage), self.evidence.keys(stage)
            rows |= {row for row, key in enumerate(keys) if key not in stored and isinstance(key, str)}
        return len(rows)

    def _has_weights(self, stage: str) -> bool:
        """Here or, as far as stored evidence goes, on another machine."""
        return None not in self.recipe.weight_hashes([stage]).values()

    def _is_transient(self, stage: str, key: str) -> bool:
        outcome = self.evidence.read(stage, key, arrays=False)
        return isinstance(outcome, Unscored) and outcome.transient

    def _receipt(self, cell: Cell) -> Receipt | None:
        return self.parts.receipt(cell, self.recipe.raw_fingerprints[cell.metric])

    @cached_property
    def _last_published(self) -> dict[Cell, RevisionMetric]:
        """What decided each cell's most recently published scores."""
        return {
            Cell(cell.model, cell.suite, cell.metric): revision.metrics[cell.metric]
            for revision in reversed(self.past.revisions)
            for cell in revision.cells
            if cell.part
        }


def _short(value: object) -> str:
    text = "none" if value is None else str(value)
    return text[:8] if len(text) == 64 else text

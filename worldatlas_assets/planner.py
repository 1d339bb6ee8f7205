"""Decides what is current. The CLI, the assets, the sensor and the publisher all ask here."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from metric_impl.errors import Unscored, unknown
from metric_impl.metrics import METRICS
from metric_impl.stages import STAGES, stages_of
from worldatlas_assets.catalog import Catalog, Entry, Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.pace import Pace
from worldatlas_assets.store.evidence import EvidenceStore
from worldatlas_assets.store.parts import Cell, PartStore, Receipt
from worldatlas_assets.store.recipes import current_recipe
from worldatlas_assets.store.revisions import RevisionStore
from worldatlas_assets.workspace import Workspace


@dataclass(frozen=True)
class CellState:
    cell: Cell
    raw: Receipt | None
    """None unless current; `calibrated` likewise."""
    calibrated: Receipt | None
    retry: bool
    """Current, but with passing failures that a run tries again."""

    @property
    def partition(self) -> Partition:
        return Partition(self.cell.model, self.cell.suite)

    @property
    def stale(self) -> bool:
        return self.calibrated is None

    @property
    def needs_raw(self) -> bool:
        return self.raw is None or self.retry

    @property
    def needs_run(self) -> bool:
        return self.stale or self.retry


@dataclass(frozen=True)
class Workload:
    """Network evidence, counted once per video and network."""

    needed: int
    to_compute: dict[str, int]
    """By network."""


def by_partition(states: Iterable[CellState]) -> dict[Partition, list[CellState]]:
    groups: dict[Partition, list[CellState]] = {}
    for state in states:
        groups.setdefault(state.partition, []).append(state)
    return groups


class Planner:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.workspace = Workspace.open(root)
        self.protocol = self.workspace.protocol
        self.recipe = current_recipe(self.workspace)
        self.catalog = Catalog(self.workspace)
        self.evidence = EvidenceStore(root)
        self.parts = PartStore(root, self.catalog.hashes)
        self.revisions = RevisionStore(root)

    def cells(
        self, models: Collection[str] = (), suites: Collection[str] = (), metrics: Collection[str] = ()
    ) -> list[Cell]:
        """The cells among those named; naming none means all."""
        for kind, names, known in (
            ("model", models, self.catalog.models),
            ("suite", suites, self.catalog.suites),
        ):
            for name in set(names) - known.keys():
                raise unknown(kind, name, known)
        chosen = self.protocol.select(metrics)
        return [
            Cell(model, suite, metric)
            for model, suite in self.catalog.partitions
            if (not models or model in models) and (not suites or suite in suites)
            for metric in self.protocol.metrics_of(suite)
            if metric in chosen
        ]

    def raw_inputs(self, cell: Cell) -> str:
        return self.catalog.digest(Partition(cell.model, cell.suite), METRICS[cell.metric].stage)

    def state(self, cell: Cell) -> CellState:
        raw = self._current(self._raw_receipt(cell), self.raw_inputs(cell))
        calibrated = raw and self._current(
            self.parts.receipt("calibrated", cell, self.recipe.fingerprints[cell.metric]), raw.part
        )
        retry = bool(raw and raw.pending) and not self.recipe.absent[METRICS[cell.metric].stage]
        return CellState(cell, raw, calibrated, retry)

    def plan(self, cells: Iterable[Cell] | None = None) -> list[CellState]:
        states = [self.state(cell) for cell in (self.cells() if cells is None else cells)]
        self.catalog.hashes.save()
        return states

    def why(self, state: CellState) -> str | None:
        """Why a run has work in this cell."""
        cell = state.cell
        if not state.stale:
            return f"{state.raw.pending} to try again" if state.retry and state.raw else None
        now, before = self.recipe.deciders(cell.metric), self._last_published.get(cell)
        reasons = []
        if before is not None:
            changed = [key for key in now if now[key] != before.get(key)]
            reasons = [f"{key}: {_short(before.get(key))} → {_short(now[key])}" for key in changed]
        if (raw := self._raw_receipt(cell)) and raw.inputs != self.raw_inputs(cell):
            reasons.append("videos, masks or cases changed")
        return "; ".join(reasons) or ("not scored yet" if before is None else "stored scores are incomplete")

    def key(self, entry: Entry, stage: str) -> str | Unscored:
        """The name of a video's evidence, or why it can have none."""
        inputs = entry.inputs(stage)
        if isinstance(inputs, Unscored):
            return inputs
        return hashlib.sha256(f"{self.recipe.stage_fingerprints[stage]}:{inputs}".encode()).hexdigest()[:40]

    def workload(self, states: Iterable[CellState]) -> Workload:
        needed, to_compute = 0, Counter[str]()
        stored = cache(self.evidence.keys)
        for partition, cells in by_partition(states).items():
            open_stages = stages_of(state.cell.metric for state in cells if state.needs_raw)
            retried = stages_of(state.cell.metric for state in cells if state.retry)
            stages = [s for s in stages_of(state.cell.metric for state in cells) if self._has_weights(s)]
            open_stages = [stage for stage in open_stages if not self.recipe.absent[stage]]
            for entry in self.catalog.entries(partition):
                runnable = [stage for stage in stages if not entry.obstacle(stage)]
                needed += len({STAGES[stage].network for stage in runnable})
                keys = {stage: str(self.key(entry, stage)) for stage in runnable if stage in open_stages}
                lacking = [
                    stage
                    for stage, key in keys.items()
                    if key not in stored(stage) or (stage in retried and self._passing(stage, key))
                ]
                for stage in lacking:
                    stored(stage).add(keys[stage])  # A second copy of a video costs nothing.
                to_compute.update({STAGES[stage].network for stage in lacking})
        return Workload(needed, to_compute)

    @cached_property
    def pace(self) -> Pace:
        def sample_video() -> Path | None:
            videos = (entry.video for p in self.catalog.partitions for entry in self.catalog.entries(p))
            return next((Path(video.path) for video in videos if isinstance(video, Prediction)), None)

        return Pace(self.recipe, self.root / "cache" / "pace.json", sample_video)

    def _has_weights(self, stage: str) -> bool:
        """Here or, as far as stored evidence goes, on another machine."""
        return None not in self.recipe.weight_hashes([stage]).values()

    def _passing(self, stage: str, key: str) -> bool:
        outcome = self.evidence.read(stage, key, arrays=False)
        return isinstance(outcome, Unscored) and outcome.transient

    def _raw_receipt(self, cell: Cell) -> Receipt | None:
        return self.parts.receipt("raw", cell, self.recipe.raw_fingerprints[cell.metric])

    def _current(self, receipt: Receipt | None, inputs: str) -> Receipt | None:
        return receipt if receipt and receipt.inputs == inputs and self.parts.intact(receipt.part) else None

    @cached_property
    def _last_published(self) -> dict[Cell, dict[str, object]]:
        """What decided each cell's most recently published scores."""
        return {
            Cell(cell.model, cell.suite, cell.metric): revision.metrics[cell.metric].deciders
            for revision in reversed(self.revisions.all())
            for cell in revision.cells
            if cell.part and not revision.imported
        }


def _short(value: object) -> str:
    text = "none" if value is None else str(value)
    return text[:8] if len(text) == 64 else text

"""Records the workspace's current scores as a revision, and publishes it."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from metric_impl import __version__
from metric_impl.errors import Missing
from metric_impl.files import fingerprint
from worldatlas_assets.catalog import Entry, Partition
from worldatlas_assets.catalog.masks import CaseMasks
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.planning.guard import admit_writer, is_there, mask_place
from worldatlas_assets.planning.planner import CellState, Planner, by_partition
from worldatlas_assets.publishing import pairs
from worldatlas_assets.publishing.building import Build, publishing, revising
from worldatlas_assets.store import rows
from worldatlas_assets.store.counting import counted
from worldatlas_assets.store.parts import merged
from worldatlas_assets.store.revisions import Revision, RevisionCell, RevisionMetric, RevisionVideos, now
from worldatlas_assets.workspace.layout import portable

RECENT = timedelta(seconds=30)
OWN_FRAME_MASKS = (
    "Some masks were made on each video's own first frame, so models are not judged on the same ones."
)
READ_OTHERWISE = "Some models' videos are not read as upstream reads them."


def publish(root: Path, sample: int | None = None, recent: Planner | None = None) -> Revision | None:
    """Returns the current revision. A `recent` planner saves looking at every file again."""
    while True:
        with revising(root) as revisions:
            before = revisions.current()
        newest = max(now() - RECENT, before.last_published_at if before else datetime.min)
        snapshot, recent = (
            Snapshot(recent if recent and recent.made_at > newest else Planner(root, sample)),
            None,
        )
        admit_writer(snapshot.planner)
        # Pairs may need videos decoded, so this happens outside the lock.
        new = snapshot.revision(before) if snapshot.supersedes(before) else None
        with publishing(root) as revisions:
            # Otherwise another run has published meanwhile, and may have seen more.
            if revisions.current() == before:
                if new:
                    revisions.make_current(new)
                return new or before


class Snapshot:
    """What a revision would hold if it were published now."""

    def __init__(self, planner: Planner) -> None:
        self.planner, self.catalog, self.states = planner, planner.catalog, planner.plan()
        self.cells = [
            RevisionCell(
                **state.cell._asdict(),
                cases=len(self.catalog.suites[state.cell.suite]),
                part=state.raw.part if state.raw else None,
                why=None if state.raw else planner.why(state),
            )
            for state in self.states
        ]

    def is_published(self) -> bool:
        return not self.supersedes(self.planner.revisions.current()) and Build(self.planner.root).is_done()

    def supersedes(self, last: Revision | None) -> bool:
        if last is None:
            return bool(self.cells)
        # A sample's board stays until the full run has something to show.
        if last.sample and not self.planner.sample and not any(cell.part for cell in self.cells):
            return False
        return last.snapshot != self.digest or not all(self.planner.parts.intact(p) for _, p in last.parts())

    @cached_property
    def digest(self) -> str:
        videos = (entry.video for entry in self._entries())
        return fingerprint(
            [__version__, self._identity, self._unofficial_because(None), self.catalog.references],
            {model: str(time) for model, time in self.planner.past.gone.seeds.items()},
            [each.model_dump_json() for each in (*self._metrics.values(), *self.cells)],
            self._cases,
            [portable(v.path, self.planner.root) + v.sha256 for v in videos if isinstance(v, Prediction)],
            *self._read_as.items(),
        )

    def revision(self, last: Revision | None) -> Revision:
        planner, receipts = self.planner, [state.raw for state in self.states if state.raw]
        new = Revision(
            revision=self._identity,
            identity=self._identity,
            protocol=planner.protocol.name,
            snapshot=self.digest,
            sample=planner.sample,
            unofficial_because=self._unofficial_because(None),
            parameters=planner.protocol.parameters(),
            weights=planner.recipe.weight_hashes(),
            versions=merged(
                ((name, each) for each in found) for r in receipts for name, found in r.versions.items()
            ),
            metrics=self._metrics,
            cells=self.cells,
            cases=planner.parts.put(rows.case_table(self._cases)),
            references=self.catalog.references,
            videos=[self._videos(*group) for group in by_partition(self.states).items()],
            pairs=pairs.choose(planner, self.cells, self._metrics),
        )
        new.counted = counted(
            planner.parts, new, last.counted if last and _only_videos_differ(last, new) else {}
        )
        return new

    @cached_property
    def _identity(self) -> str:
        protocol, sample = self.planner.protocol, self.planner.sample
        dimensions = [
            e.dimension if name in protocol.headline else [e.dimension]
            for name, e in protocol.metrics.items()
        ]
        digest = fingerprint(self.planner.recipe.fingerprints, dimensions, protocol.suites)
        name = f"{protocol.name}-{digest[:8]}"
        return f"{name}-sample{sample}" if sample else name

    @cached_property
    def _metrics(self) -> dict[str, RevisionMetric]:
        recipe = self.planner.recipe
        return {
            name: RevisionMetric.of(
                recipe.registry.metrics[name],
                **dict(entry),
                fingerprint=recipe.fingerprints[name],
                official=self._unofficial_because(name) is None,
                deciders=recipe.deciders(name),
                in_overall=name in recipe.protocol.headline,
                recalibrated=recipe.registry.metrics[name].calibration not in (None, entry.calibration),
            )
            for name, entry in recipe.protocol.metrics.items()
        }

    def _unofficial_because(self, metric: str | None) -> str | None:
        planner, sample = self.planner, self.planner.sample
        masked = planner.registry.reads_masks([metric] if metric else planner.protocol.headline)
        reasons = [
            sample and f"This is a sample of {sample:,} cases a suite.",
            planner.recipe.unofficial_because(metric),
            masked and self._own_frame_masks and OWN_FRAME_MASKS,
            self._read_as and READ_OTHERWISE,
        ]
        return " ".join(str(reason) for reason in reasons if reason) or None

    @cached_property
    def _read_as(self) -> dict[str, str]:
        return {model: text for model in self.catalog.models if (text := str(self.catalog.settings(model)))}

    @cached_property
    def _own_frame_masks(self) -> bool:
        return any(isinstance(entry.masks, CaseMasks) and entry.masks.own_frame for entry in self._entries())

    def _entries(self) -> Iterator[Entry]:
        return (entry for partition in self.catalog.partitions for entry in self.catalog.entries(partition))

    @cached_property
    def _cases(self) -> list[dict[str, Any]]:
        root = self.planner.root
        return [
            {
                **{key: getattr(case, key) for key in ("suite", "sample_id", "prompt_source", *rows.STRATA)},
                "input_path": case.input_path and portable(case.input_path, root),
                "input_sha256": self.catalog.input_sha256(case),
                "prompt": case.shown_prompt,
                "mask_path": portable(masks, root) if is_there(masks := mask_place(root, case)) else None,
                "seeds": case.seeds,
            }
            for cases in self.catalog.suites.values()
            for case in cases
        ]

    def _videos(self, partition: Partition, states: list[CellState]) -> RevisionVideos:
        planner, entries = self.planner, self.catalog.entries(partition)
        current = {state.cell.metric: state.raw.part for state in states if state.raw}
        keys = {stage: planner.keys.all(partition, stage) for stage in planner.registry.stages_of(current)}
        before = planner.past.seeds(*partition) if any(entry.seed for entry in entries) else {}
        found = {
            row: entry.video if isinstance(entry.video, Prediction) else None
            for row, entry in enumerate(entries)
            if not isinstance(entry.video, Missing) or entry.seed in before.get(entry.case.sample_id, ())
        }
        columns: dict[str, Any] = {
            "sample_id": [entries[row].case.sample_id for row in found],
            "seed": [entries[row].seed for row in found],
            "path": [video and portable(video.path, planner.root) for video in found.values()],
            "sha256": [video and video.sha256 for video in found.values()],
            "evidence": [
                json.dumps({s: k[row] for s, k in keys.items() if isinstance(k[row], str)}) for row in found
            ],
        }
        # A part has a row for each entry, and knows the video's format wherever its metric could read it.
        if formats := [planner.parts.read(part, list(rows.FORMAT)) for part in current.values()]:
            chosen = pa.array(found, pa.int32())
            columns |= {
                name: pc.coalesce(*(table[name] for table in formats)).take(chosen) for name in rows.FORMAT
            }
        part = planner.parts.put(rows.conformed(pa.table(columns), rows.VIDEOS))
        return RevisionVideos(**partition._asdict(), part=part, read_as=self._read_as.get(partition.model))


def _only_videos_differ(last: Revision, new: Revision) -> bool:
    """Other cases, masks or weights, or a model that was taken off, are the maintainer's doing."""
    were, are = ({cell.model for cell in each.cells}.difference(each.references) for each in (last, new))
    return (last.cases, last.weights) == (new.cases, new.weights) and were <= are

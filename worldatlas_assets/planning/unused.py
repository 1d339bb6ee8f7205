"""Finds stored files that nothing current refers to."""

from collections.abc import Iterator
from pathlib import Path

from metric_impl.files import TEMPORARY_NAMES
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.store.parts import Receipt


def unused_files(planner: Planner) -> Iterator[Path]:
    """Evidence of other protocols and of replaced or removed videos. Scores and their history stay."""
    for folder in planner.evidence.folder.glob("*/"):
        stage, stored = folder.name, planner.evidence.keys(folder.name)
        # A plug-in that is switched off leaves a stage of which nothing can be told.
        if stored and stage in planner.registry.stages:
            used = {
                key for partition in planner.catalog.partitions for key in planner.keys.all(partition, stage)
            }
            yield from (planner.evidence.path(stage, key) for key in stored - used)
    parts = {
        receipt.part for path in planner.parts.receipts.glob("*.json") if (receipt := Receipt.load(path))
    }
    parts.update(part for revision in planner.revisions.all() for _, part in revision.parts())
    yield from (path for path in planner.parts.parts.glob("*.parquet") if path.stem not in parts)
    yield from (path for path in (planner.root / "store").rglob(TEMPORARY_NAMES) if path.is_file())
    yield from (planner.root / "cache" / "previews").glob("*.mp4")

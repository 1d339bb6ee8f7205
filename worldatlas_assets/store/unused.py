"""Finds stored files that nothing current refers to."""

from collections.abc import Iterator
from pathlib import Path

from metric_impl.files import TEMPORARY_SUFFIX
from metric_impl.stages import STAGES
from worldatlas_assets import pairs
from worldatlas_assets.planner import Planner
from worldatlas_assets.store.parts import Receipt


def unused_files(planner: Planner) -> Iterator[Path]:
    """Evidence of other protocols and of replaced or removed videos. Scores and their history stay."""
    entries = [
        entry for partition in planner.catalog.partitions for entry in planner.catalog.entries(partition)
    ]
    checks = {pairs.check_key(planner, entry) for entry in entries}
    for stage in (*STAGES, *pairs.CHECK_STAGES):
        used = {planner.key(entry, stage) for entry in entries} if stage in STAGES else checks
        yield from (planner.evidence.path(stage, key) for key in planner.evidence.keys(stage) - used)
    parts = {
        receipt.part for path in planner.parts.receipts.glob("*.json") if (receipt := Receipt.load(path))
    }
    parts.update(cell.part for revision in planner.revisions.all() for cell in revision.cells if cell.part)
    yield from (path for path in planner.parts.parts.glob("*.parquet") if path.stem not in parts)
    yield from (planner.root / "store").rglob(f".*{TEMPORARY_SUFFIX}")
    yield from (planner.root / "cache" / "previews").glob("*.mp4")

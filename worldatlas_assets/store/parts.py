"""Rows on disk: Parquet parts, each named by its content, and receipts that say what made a cell's part."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from metric_impl.files import HashCache, fingerprint, write_file
from worldatlas_assets.store import FORMAT_VERSION
from worldatlas_assets.store.records import StoredRecord

if TYPE_CHECKING:
    import pyarrow as pa

Versions = dict[str, list[str]]


class Cell(NamedTuple):
    model: str
    suite: str
    metric: str


class Receipt(StoredRecord):
    inputs: str
    """The digest of the videos behind its scores."""
    part: str
    """It holds raw values only. A calibration is applied when they are read, so a new one stores no rows."""
    counts: dict[str, int]
    transient: int = 0
    """Rows whose cause of failure may have passed."""
    versions: Versions = {}  # noqa: RUF012 (pydantic copies it)
    """Of the libraries that made the evidence."""


class PartStore:
    def __init__(self, workspace: Path, hashes: HashCache | None = None, sample: int | None = None) -> None:
        self.parts = workspace / "store" / "parts"
        self.receipts = workspace / "store" / "receipts"
        self.hashes = hashes or HashCache(workspace / "cache" / "parts.json")
        self._sample = [sample] if sample else []

    def path(self, part: str) -> Path:
        return self.parts / f"{part}.parquet"

    def intact(self, part: str) -> bool:
        try:
            return self.hashes.sha256(self.path(part)) == part
        except FileNotFoundError:
            return False

    def receipt_path(self, cell: Cell, recipe_fingerprint: str) -> Path:
        # Hashed, since a model's or suite's name must never become a path.
        return self.receipts / f"raw-{fingerprint(*cell, *self._sample)}-{recipe_fingerprint}.json"

    def receipt(self, cell: Cell, recipe_fingerprint: str) -> Receipt | None:
        return Receipt.load(self.receipt_path(cell, recipe_fingerprint))

    def read(self, part: str, columns: list[str] | None = None) -> pa.Table:
        import pyarrow.parquet as pq

        return pq.ParquetFile(self.path(part)).read(columns, use_threads=False)

    def put(self, table: pa.Table) -> str:
        import pyarrow as pa
        import pyarrow.parquet as pq

        buffer, metadata = pa.BufferOutputStream(), {"worldatlas_format": str(FORMAT_VERSION)}
        pq.write_table(table.replace_schema_metadata(metadata), buffer, compression="zstd")
        content = buffer.getvalue().to_pybytes()
        if not self.intact(part := hashlib.sha256(content).hexdigest()):
            write_file(self.path(part), content)
        return part


def merged(versions: Iterable[Iterable[tuple[str, str]]]) -> Versions:
    found: Versions = {}
    for library, version in sorted({pair for pairs in versions for pair in pairs}):
        found.setdefault(library, []).append(version)
    return found

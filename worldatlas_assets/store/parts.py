"""Scores on disk: one Parquet part per cell, named by its content, and receipts that say what made it."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from metric_impl.files import HashCache, fingerprint, replacing
from worldatlas_assets.store.records import StoredRecord

if TYPE_CHECKING:
    import pyarrow as pa

Layer = Literal["raw", "calibrated"]


class Cell(NamedTuple):
    model: str
    suite: str
    metric: str


class Receipt(StoredRecord):
    inputs: str
    """The catalog's digest for a raw part; the raw part's hash for a calibrated one."""
    part: str
    counts: dict[str, int]
    mean: float | None
    pending: int = 0
    """Rows whose cause may have passed."""


class PartStore:
    def __init__(self, workspace: Path, hashes: HashCache) -> None:
        self.parts = workspace / "store" / "parts"
        self.receipts = workspace / "store" / "receipts"
        self._hashes = hashes

    def path(self, part: str) -> Path:
        return self.parts / f"{part}.parquet"

    def intact(self, part: str) -> bool:
        try:
            return self._hashes.sha256(self.path(part)) == part
        except FileNotFoundError:
            return False

    def receipt_path(self, layer: Layer, cell: Cell, recipe_fingerprint: str) -> Path:
        # Hashed, since a model's or suite's name must never become a path.
        return self.receipts / f"{layer}-{fingerprint(*cell)}-{recipe_fingerprint}.json"

    def receipt(self, layer: Layer, cell: Cell, recipe_fingerprint: str) -> Receipt | None:
        return Receipt.load(self.receipt_path(layer, cell, recipe_fingerprint))

    def read(self, part: str, columns: list[str] | None = None) -> "pa.Table":
        import pyarrow.parquet as pq

        return pq.ParquetFile(self.path(part)).read(columns)

    def put(self, table: "pa.Table") -> str:
        import pyarrow as pa
        import pyarrow.parquet as pq

        buffer = pa.BufferOutputStream()
        pq.write_table(table.replace_schema_metadata({"worldatlas_format": "1"}), buffer, compression="zstd")
        content = buffer.getvalue()
        part = hashlib.sha256(content).hexdigest()
        with replacing(self.path(part)) as temporary:
            temporary.write_bytes(content)
        return part

    def write(
        self, layer: Layer, cell: Cell, recipe_fingerprint: str, inputs: str, table: "pa.Table", pending: int
    ) -> Receipt:
        values = table["raw" if layer == "raw" else "normalized"].drop_null().to_pylist()
        receipt = Receipt(
            inputs=inputs,
            part=self.put(table),
            counts=Counter(table["status"].to_pylist()),
            mean=sum(values) / len(values) if values else None,
            pending=pending,
        )
        receipt.save(self.receipt_path(layer, cell, recipe_fingerprint))
        return receipt

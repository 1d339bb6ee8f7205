"""The costly results: one file per video and stage, named by what decides its content."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from metric_impl.errors import Failed, NotApplicable, Unscored
from metric_impl.evidence.record import Evidence
from metric_impl.files import replacing

FORMAT_VERSION = 1
RECORD = "record.json"
UNSCORED = {kind.status: kind for kind in (Failed, NotApplicable)}
# What zipfile, zlib, json and numpy raise on damaged bytes.
DAMAGE = (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


class EvidenceStore:
    def __init__(self, workspace: Path) -> None:
        self.folder = workspace / "store" / "evidence"

    def path(self, stage: str, key: str) -> Path:
        return self.folder / stage / key[:2] / f"{key}.npz"

    def keys(self, stage: str) -> set[str]:
        shards = (self.folder / stage).glob("??")
        return {file.stem for shard in shards for file in shard.iterdir() if file.suffix == ".npz"}

    def read(self, stage: str, key: str, arrays: bool = True) -> Evidence | Unscored | None:
        """None when the file is absent or fails its checksums, so that it is computed again."""
        try:
            with zipfile.ZipFile(self.path(stage, key)) as archive:
                record = json.loads(archive.read(RECORD))
                if record["format"] != FORMAT_VERSION or record["key"] != key:
                    return None
                if "status" in record:
                    return UNSCORED[record["status"]](
                        record["reason"], record["message"], record["transient"]
                    )
                names = record["arrays"] if arrays else []
                loaded = {name: np.lib.format.read_array(archive.open(f"{name}.npy")) for name in names}
                return Evidence(record["facts"], loaded)
        except DAMAGE:
            return None

    def write(self, stage: str, key: str, outcome: Evidence | Unscored) -> None:
        record: dict[str, Any] = {"format": FORMAT_VERSION, "key": key}
        arrays = {}
        if isinstance(outcome, Evidence):
            arrays = outcome.arrays
            record |= {"facts": outcome.facts, "arrays": list(arrays)}
        else:
            record |= {"status": outcome.status, **vars(outcome)}
        with (
            replacing(self.path(stage, key)) as temporary,
            zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            archive.writestr(RECORD, json.dumps(record))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)

"""The costly results: one file per video and stage, named by what decides its content."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from metric_impl.errors import Failed, NotApplicable
from metric_impl.evidence import Evidence, Outcome
from metric_impl.files import replacing
from worldatlas_assets.store import FORMAT_VERSION

RECORD = "record.json"
UNSCORED = {kind.status: kind for kind in (Failed, NotApplicable)}
# What zipfile, zlib, json and numpy raise on damaged bytes.
DAMAGE = (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


class EvidenceStore:
    def __init__(self, workspace: Path) -> None:
        self.folder = workspace / "store" / "evidence"
        self._keys: dict[str, set[str]] = {}

    def path(self, stage: str, key: str) -> Path:
        return self.folder / stage / key[:2] / f"{key}.npz"

    def keys(self, stage: str) -> set[str]:
        """As listed when first asked for, and with what this object has written since."""
        if stage not in self._keys:
            names = (name for shard in (self.folder / stage).glob("??") for name in os.listdir(shard))  # noqa: PTH208
            self._keys[stage] = {name[:-4] for name in names if name.endswith(".npz")}
        return self._keys[stage]

    def read(self, stage: str, key: str, arrays: bool = True) -> Outcome | None:
        """None when the file is absent or fails its checksums, so that it is computed again."""
        try:
            with zipfile.ZipFile(self.path(stage, key)) as archive:
                record = json.loads(archive.read(RECORD))
                if record["format"] > FORMAT_VERSION or record["key"] != key:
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

    def write(self, stage: str, key: str, outcome: Outcome) -> None:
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
        self._keys.get(stage, set()).add(key)

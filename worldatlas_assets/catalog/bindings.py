"""Upstream's evaluation manifests, which bind a model's videos to cases and input images."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from pydantic import ConfigDict, TypeAdapter, with_config

from worldatlas_assets.catalog.records import read_lines
from worldatlas_assets.workspace.settings import GeometryAsWritten

FILE_NAMES = ("evaluation_manifest.jsonl", "evaluation_manifest.shard*.jsonl")
_AS_RECORDS = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


# Plain dictionaries, parsed in one step that skips upstream's other keys: every video has a row.
@with_config(_AS_RECORDS)
class Binding(TypedDict):
    path: str
    sample_id: NotRequired[str | None]
    predictions_root: NotRequired[str | None]
    source_sha256: NotRequired[str | None]
    prediction_sha256: NotRequired[str | None]
    evidence: NotRequired[Any]
    conditioning_geometry: NotRequired[GeometryAsWritten | None]


@with_config(_AS_RECORDS)
class EvaluationRow(TypedDict):
    sample_id: str
    suite: NotRequired[str | None]
    path: NotRequired[str | None]
    prediction_binding: NotRequired[Binding | None]


_ROW = TypeAdapter(EvaluationRow)


def read_bindings(paths: Iterable[str]) -> dict[str, list[EvaluationRow]]:
    """The distinct rows of each id, from whichever of these files are evaluation manifests."""
    rows: dict[str, list[EvaluationRow]] = defaultdict(list)
    for path in paths:
        if any(fnmatchcase(path.rpartition("/")[2], name) for name in FILE_NAMES):
            for row in read_lines(Path(path), _ROW):
                if row not in rows[row["sample_id"]]:
                    rows[row["sample_id"]].append(row)
    return rows


def ties(binding: Binding, sample_id: str, input_sha256: str | None, video_sha256: str) -> bool:
    return (
        binding.get("sample_id") == sample_id
        and (binding.get("prediction_sha256") or "").lower() == video_sha256
        and (binding.get("source_sha256") or "").lower() == input_sha256
        and bool(binding.get("evidence"))
    )

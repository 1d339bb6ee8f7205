"""The benchmark's cases."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field

from metric_impl.errors import SettingsError
from worldatlas_assets.catalog.records import Record, read_records

Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=1000)]

BINDING_ONLY = "source_filename_v1"
TRACKS_ONLY = "retained_video_metrics_v1"


class Strata(Record):
    sample_id: Name
    suite: Name
    style: str | None = None
    motion_category: str | None = None
    environment: str | None = None
    scene: str | None = None


class Case(Strata):
    """The keys of upstream's manifest that matter to us."""

    prediction_stem: Name | None = None
    path: Name | None = None
    reference_path: Name | None = None
    source_sha256: str | None = None
    relative_path: str | None = None
    prompt_target: str | None = None
    prompt_current: str | None = None
    prompt: str | None = None
    subject: str | None = None
    """What moves, in a few words. `worldatlas masks` looks for it."""
    mask_path: Name | None = None
    has_mask: bool | None = None
    mask_count: Annotated[int, Field(ge=0)] | None = None
    fps: Annotated[float, Field(ge=0)] | None = None
    sample_id_policy: str | None = None

    @property
    def stem(self) -> str:
        return self.prediction_stem or self.sample_id

    @property
    def input_path(self) -> str | None:
        return self.path or self.reference_path

    @property
    def prompt_source(self) -> str | None:
        return next(
            (key for key in ("prompt_target", "prompt_current", "prompt") if getattr(self, key)), None
        )

    @property
    def shown_prompt(self) -> str | None:
        return getattr(self, self.prompt_source) if self.prompt_source else None


def read_manifest(path: Path, remap: Mapping[str, Path]) -> list[Case]:
    """The cases, with their paths remapped and made absolute."""
    cases = []
    lines: dict[str, int] = {}
    claims: dict[tuple[str, str], int] = {}
    for number, case in read_records(path, Case):
        if (first := lines.setdefault(case.sample_id, number)) != number:
            raise SettingsError(
                f"{path}, line {number}: sample_id {case.sample_id!r} is on line {first} too. "
                "Ids must be unique."
            )
        if (
            case.sample_id_policy is None
            and (first := claims.setdefault((case.suite, case.stem), number)) != number
        ):
            raise SettingsError(
                f"{path}, line {number}: the video name {case.stem!r} is on line {first} too. "
                "Give each case of a suite its own prediction_stem."
            )
        written = case.model_dump(include={"path", "reference_path", "mask_path"}, exclude_none=True)
        cases.append(case.model_copy(update={k: locate(v, path.parent, remap) for k, v in written.items()}))
    if not cases:
        raise SettingsError(f"{path} has no cases.")
    return cases


def locate(written: str, start: Path, remap: Mapping[str, Path]) -> str:
    path = written.replace("\\", "/")
    for old in sorted(remap, key=len, reverse=True):
        prefix = old.replace("\\", "/").rstrip("/") + "/"
        if f"{path}/".startswith(prefix):
            return os.fspath(remap[old] / path[len(prefix) :])
    return os.fspath(start / path)

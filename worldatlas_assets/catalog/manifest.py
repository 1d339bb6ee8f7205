"""The benchmark's cases."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from metric_impl.errors import SettingsError
from worldatlas_assets.catalog.records import Record, read_records

NAME = r"[^\x00-\x1f]+"
MAX_NAME = 1000
MAX_SEEDS = 1000
Name = Annotated[str, Field(pattern=f"^{NAME}$", max_length=MAX_NAME)]

BINDING_ONLY = "source_filename_v1"
TRACKS_ONLY = "retained_video_metrics_v1"

_UNKNOWN = frozenset({"-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "none", "null", "unknown", "0/0"})


def is_name(text: str) -> bool:
    return len(text) <= MAX_NAME and re.fullmatch(NAME, text) is not None


def _unless_unknown(value: object) -> object:
    return None if str(value).strip().lower() in _UNKNOWN else value


def _rate(value: object) -> object:
    """As people and ffprobe write it: 23,976 or 24 fps or 30000/1001."""
    if isinstance(value := _unless_unknown(value), str):
        text = re.sub(r"\s*(fps|hz|p|f(rames)?/s)$", "", value.strip().lower()).replace(",", ".")
        with suppress(ValueError, ArithmeticError):
            return float(Fraction(text) if "/" in text else text)
    return value


Unknowable = BeforeValidator(_unless_unknown)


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
    has_mask: Annotated[bool | None, Unknowable] = None
    mask_count: Annotated[Annotated[int, Field(ge=0)] | None, Unknowable] = None
    fps: Annotated[Annotated[float, Field(ge=0)] | None, BeforeValidator(_rate)] = None
    seeds: Annotated[Annotated[int, Field(ge=0, le=MAX_SEEDS)] | None, Unknowable] = Field(
        default=None, exclude=True
    )
    """How many videos each ranked model owes. Only `Catalog.seeds` is ever stored."""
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
    cases, folder = [], str(path.parent)
    lines: dict[tuple[str, str], int] = {}
    claims: dict[tuple[str, str], int] = {}
    for number, case in read_records(path, Case):
        if (first := lines.setdefault((case.suite, case.sample_id), number)) != number:
            raise SettingsError(
                f"{path}, line {number}: sample_id {case.sample_id!r} is on line {first} too. "
                "Ids must be unique within a suite."
            )
        if (
            case.sample_id_policy is None
            and (first := claims.setdefault((case.suite, case.stem), number)) != number
        ):
            raise SettingsError(
                f"{path}, line {number}: the video name {case.stem!r} is on line {first} too. "
                "Give each case of a suite its own prediction_stem."
            )
        written = {
            key: value for key in ("path", "reference_path", "mask_path") if (value := getattr(case, key))
        }
        cases.append(case.model_copy(update={k: locate(v, folder, remap) for k, v in written.items()}))
    if not cases:
        raise SettingsError(f"{path} has no cases.")
    return cases


def locate(written: str, start: str, remap: Mapping[str, Path | str]) -> str:
    path = written.replace("\\", "/")
    for old in sorted(remap, key=len, reverse=True):
        prefix = old.replace("\\", "/").rstrip("/") + "/"
        if f"{path}/".startswith(prefix):
            return _joined(os.fspath(remap[old]), path[len(prefix) :])
    return _joined(start, path)


def _joined(start: str, path: str) -> str:
    """As pathlib would: `..` stays, since it may follow a link."""
    whole = path if path.startswith("/") else f"{start}/{path}"
    return "/" * whole.startswith("/") + "/".join(part for part in whole.split("/") if part not in ("", "."))

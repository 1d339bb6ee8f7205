"""The benchmark's cases."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from metric_impl.errors import SettingsError
from worldatlas_assets.catalog.records import (
    CSV_SUFFIXES,
    MAX_RECORDS,
    Record,
    column_name,
    read_rows,
    validated,
)

NAME = r"[^\x00-\x1f]+"
MAX_NAME = 1000
MAX_SEEDS = 1000
DEFAULT_SUITE = "default"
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


def _count(value: object) -> object:
    return 1 if _unless_unknown(value) is None else value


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
    seeds: Annotated[int, Field(ge=0, le=MAX_SEEDS), BeforeValidator(_count)] = 1
    """How many videos each ranked model owes. With 0, videos are scored and enter no mean."""
    sample_id_policy: str | None = None
    columns: tuple[tuple[str, Any], ...] = ()
    """Those that stages read, as they are written."""

    @property
    def stem(self) -> str:
        return self.prediction_stem or self.sample_id

    @property
    def name(self) -> tuple[str, str]:
        """As its videos' paths have it."""
        return self.suite, self.stem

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

    def column(self, name: str) -> Any:
        """`prompt` is there under whichever name the manifest gives it."""
        return dict(self.columns).get(name, self.shown_prompt if name == "prompt" else None)


def read_manifest(
    path: Path, remap: Mapping[str, Path], renamed: Mapping[str, str] = {}, columns: Collection[str] = ()
) -> list[Case]:
    """The cases, with their paths remapped and made absolute. `renamed` has the file's names for our keys."""
    cases, folder = [], str(path.parent)
    lines: dict[tuple[str, str], int] = {}
    claims: dict[tuple[str, str], int] = {}
    unsuited = []
    for number, row in read_rows(path, renamed.get("sample_id", "sample_id")):
        row = {key: value for key, value in row.items() if key not in renamed} | dict(_cells(row, renamed))
        unsuited += [number] * ("suite" not in row)
        row["columns"] = _cells(row, {name: name for name in columns})
        case = validated(path, number, Case, {"suite": DEFAULT_SUITE} | row)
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
    # `init` writes a header alone where there are no videos yet.
    if not cases and path.suffix.lower() not in CSV_SUFFIXES:
        raise SettingsError(f"{path} has no cases.")
    if unsuited and any(case.suite != DEFAULT_SUITE for case in cases):
        raise SettingsError(f"{path}, line {unsuited[0]}: suite: Field required, since other cases have one.")
    if sum(case.seeds for case in cases) > MAX_RECORDS:
        raise SettingsError(
            f"{path} asks each model for over {MAX_RECORDS:,} videos, the limit. Check its seeds."
        )
    return cases


def _cells(row: Mapping[str, Any], names: Mapping[str, str]) -> list[tuple[str, Any]]:
    found = ((ours, row.get(theirs, row.get(column_name(theirs)))) for ours, theirs in names.items())
    return [(ours, value) for ours, value in found if value is not None]


def locate(written: str, start: str, remap: Mapping[str, Path | str]) -> str:
    # A backslash is Windows' separator, unless a name here really holds it.
    if "\\" in written and os.path.lexists(as_it_is := _joined(start, written)):
        return as_it_is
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

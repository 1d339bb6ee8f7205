"""Reads JSON Lines or CSV into typed records. A bad line is named by file and number."""

import csv
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from metric_impl.errors import SettingsError, explain

MAX_FILE_BYTES = 2**30
MAX_RECORDS = 500_000
CSV_DELIMITERS = ",;\t"


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="ignore",
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
    )


R = TypeVar("R", bound=Record)


def read_records(path: Path, kind: type[R]) -> Iterator[tuple[int, R]]:
    """Each record with its line number."""
    number = 0
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SettingsError(f"{path} is larger than 1 GiB, the limit. Split it.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = (
                _csv_rows(path, file) if path.suffix.lower() in (".csv", ".tsv") else _json_rows(path, file)
            )
            for count, (number, row) in enumerate(rows):
                if count >= MAX_RECORDS:
                    raise SettingsError(f"{path} has more than {MAX_RECORDS:,} records, the limit. Split it.")
                # An empty cell or string says as little as an absent key.
                values = {key: row[key] for key in kind.model_fields if not _blank(row.get(key))}
                yield number, kind.model_validate(values)
    except ValidationError as error:
        raise SettingsError(f"{path}, line {number}: {explain(error)}") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error


def _blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _json_rows(path: Path, file: TextIO) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file, 1):
        # Files joined with `cat` carry a byte-order mark at each seam.
        if not (line := line.strip().removeprefix("\ufeff")):
            continue
        problem = "not an object"
        try:
            row = json.loads(line)
        except json.JSONDecodeError as error:
            row, problem = None, f"{error.msg} at column {error.colno}"
        if not isinstance(row, dict):
            raise SettingsError(f"{path}, line {number}: {problem}. Each line must be one whole JSON object.")
        yield number, row


def _csv_rows(path: Path, file: TextIO) -> Iterator[tuple[int, dict[str, Any]]]:
    # Spreadsheets put titles and empty rows above the header, and choose the delimiter by locale.
    for offset, line in enumerate(itertools.islice(file, 50)):  # noqa: B007
        delimiter = max(CSV_DELIMITERS, key=line.count)
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        header = ["_".join(cell.lower().split()) for cell in cells]
        if "sample_id" in header:
            break
    else:
        raise SettingsError(f"{path} has no header row with a sample_id column.")
    for name in {name for name in header if name and header.count(name) > 1}:
        raise SettingsError(f"{path}, line {offset + 1}: the column {name} appears twice. Keep one.")
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            number = offset + 1 + reader.line_num
            if all(map(_blank, cells)):
                continue
            if not all(map(_blank, cells[len(header) :])):
                raise SettingsError(
                    f"{path}, line {number}: {len(cells)} cells under {len(header)} columns. "
                    f"Quote any text that holds {delimiter!r}."
                )
            yield number, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise SettingsError(f"{path}, line {offset + 1 + reader.line_num}: {error}.") from error

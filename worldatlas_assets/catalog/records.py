"""Reads JSON or CSV into typed records. A bad line is named by file and number."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from metric_impl.errors import SettingsError, explain

MAX_FILE_BYTES = 2**30
MAX_RECORDS = 500_000
CSV_DELIMITERS = ",;\t"
CSV_SUFFIXES = (".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet would take for a formula, a number, a date or a truth value, and save otherwise.
_MISREAD = re.compile(
    rf"'*(?![1-9]\d{{0,9}}$|0$)([-=+@#].*|true|false|(?=.*\d)([-+\d\s.,:/%$€£()e]|[ap]m|{_MONTH})+)",
    re.IGNORECASE | re.DOTALL,
)


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="ignore",
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
    )


class Header(NamedTuple):
    line: int
    columns: list[str]
    delimiter: str


Rows = Iterator[tuple[int, dict[str, Any]]]


def as_text(cell: str) -> str:
    """A CSV cell that a spreadsheet leaves as it is. `read_rows` takes the apostrophe off again."""
    return f"'{cell}" if _MISREAD.fullmatch(cell) else cell


def read_records[R: Record](path: Path, kind: type[R]) -> Iterator[tuple[int, R]]:
    """Each record with its line number."""
    return ((number, validated(path, number, kind, row)) for number, row in read_rows(path, "sample_id"))


def read_rows(path: Path, key: str | None) -> Rows:
    """Without empty cells. The header of a CSV file is the first line with the column `key`, or with any."""
    with _opened(path) as file:
        rows = _csv_rows(path, file, key) if path.suffix.lower() in CSV_SUFFIXES else _json_rows(path, file)
        for number, row in _within_limit(path, rows):
            yield number, {name: value for name, value in row.items() if not _blank(value)}


def validated[R: Record](path: Path, number: int, kind: type[R], row: dict[str, Any]) -> R:
    try:
        return kind.model_validate(row)
    except ValidationError as error:
        raise _at(path, number, explain(error)) from error


def column_name(written: str) -> str:
    """As a CSV file's header is read."""
    return "_".join(written.lower().split())


def read_lines[T](path: Path, kind: TypeAdapter[T]) -> Iterator[T]:
    """JSON Lines that a program wrote, taken as they are."""
    with _opened(path) as file:
        for number, line in _within_limit(path, _lines(file)):
            try:
                yield kind.validate_json(line)
            except ValidationError as error:
                raise _at(path, number, explain(error)) from error


def find_header(path: Path, file: TextIO, key: str | None) -> Header:
    """Spreadsheets put titles and empty rows above the header, and choose the delimiter by locale."""
    for number, line in enumerate(itertools.islice(file, 50), 1):
        delimiter = max(CSV_DELIMITERS, key=line.count)
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        columns = list(map(column_name, cells))
        if column_name(key) in columns if key else any(columns):
            for name in {name for name in columns if name and columns.count(name) > 1}:
                raise _at(path, number, f"the column {name} appears twice. Keep one.")
            return Header(number, columns, delimiter)
    raise SettingsError(f"{path} has no header row with a {key or 'sample_id'} column.")


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise SettingsError(
            f'{path} is a workbook. In your spreadsheet choose Save As, then "CSV UTF-8", '
            "and name that file instead."
        )
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SettingsError(f"{path} is larger than 1 GiB, the limit. Split it.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise SettingsError(f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel: "CSV UTF-8").') from error
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error


def _at(path: Path, number: int, problem: str) -> SettingsError:
    return SettingsError(f"{path}, line {number}: {problem}")


def _within_limit[T](path: Path, rows: Iterable[T]) -> Iterator[T]:
    for count, row in enumerate(rows):
        if count >= MAX_RECORDS:
            raise SettingsError(f"{path} has more than {MAX_RECORDS:,} records, the limit. Split it.")
        yield row


def _blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _lines(file: TextIO) -> Iterator[tuple[int, str]]:
    # Files joined with `cat` carry a byte-order mark at each seam.
    stripped = (line.strip().removeprefix("\ufeff") for line in file)
    return ((number, line) for number, line in enumerate(stripped, 1) if line)


def _json_rows(path: Path, file: TextIO) -> Rows:
    for count, (number, line) in enumerate(_lines(file)):
        if count == 0 and line.startswith("["):
            file.seek(0)
            yield from _array_rows(path, file.read())
            return
        problem = "not an object"
        try:
            row = json.loads(line)
        except json.JSONDecodeError as error:
            row, problem = None, f"{error.msg} at column {error.colno}"
        if not isinstance(row, dict):
            raise _at(
                path, number, f"{problem}. Each line must be one whole JSON object, or the file one array."
            )
        yield number, row


def _array_rows(path: Path, text: str) -> Rows:
    try:
        count = len(json.loads(text))
    except json.JSONDecodeError as error:
        raise _at(path, error.lineno, f"{error.msg} at column {error.colno}.") from error
    # Parsed again item by item, to learn the line on which each begins.
    decoder, between = json.JSONDecoder(), re.compile(r"[\s,]*")
    number, start, end = 1, 0, text.index("[") + 1
    for _ in range(count):
        gap = between.match(text, end)
        assert gap
        number, start = number + text.count("\n", start, gap.end()), gap.end()
        row, end = decoder.raw_decode(text, start)
        if not isinstance(row, dict):
            raise _at(path, number, "not an object. The array must hold one object a case.")
        yield number, row


def _csv_rows(path: Path, file: TextIO, key: str | None) -> Rows:
    header = find_header(path, file, key)
    width = len(header.columns)
    reader = csv.reader(file, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            number = header.line + reader.line_num
            if all(map(_blank, cells)):
                continue
            if not all(map(_blank, cells[width:])):
                problem = f"{len(cells)} cells under {width} columns"
                raise _at(path, number, f"{problem}. Quote any text that holds {header.delimiter!r}.")
            texts = (cell[1:] if cell[:1] == "'" and _MISREAD.fullmatch(cell) else cell for cell in cells)
            yield number, dict(zip(header.columns, texts, strict=False))
    except csv.Error as error:
        raise _at(path, header.line + reader.line_num, f"{error}.") from error

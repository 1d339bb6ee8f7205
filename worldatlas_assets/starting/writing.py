"""Writes the cases that were found into a manifest that people can edit."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from metric_impl.errors import SettingsError
from metric_impl.files import write_file
from worldatlas_assets.catalog.manifest import DEFAULT_SUITE
from worldatlas_assets.catalog.records import CSV_SUFFIXES, Header, as_text, column_name, find_header

Row = dict[str, str]

COLUMNS = ("sample_id", "suite", "subject", "prompt", "style", "motion_category", "path", "seeds")


def write_manifest(path: Path, rows: Sequence[Row]) -> None:
    text = ",".join(COLUMNS) + "\r\n" + _csv(Header(1, list(COLUMNS), ","), rows)
    # Excel needs the byte-order mark for anything but ASCII, and scripts trip over it.
    write_file(path, text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def extend_manifest(path: Path, rows: Sequence[Row], renamed: Mapping[str, str]) -> list[Row]:
    """Adds rows in the file's own form, and returns those that it can take. What it holds stays."""
    before = path.read_bytes()
    text = before.decode("utf-8-sig")
    if path.suffix.lower() in CSV_SUFFIXES:
        header = find_header(path, io.StringIO(text, newline=""), renamed.get("sample_id", "sample_id"))
        ours = {column_name(renamed[name]): name for name in reversed(COLUMNS) if name in renamed}
        columns = [ours.get(name, name) for name in header.columns]
        # Without the columns to say otherwise, a case would be owed by everybody, or in another suite.
        rows = [row for row in rows if "seeds" in columns or row["seeds"] != "0"]
        rows = [row for row in rows if "suite" in columns or row["suite"] == DEFAULT_SUITE]
        added = _csv(header._replace(columns=columns), rows)
    elif text.lstrip().startswith("["):
        raise SettingsError(
            f"{path} is a JSON array. Add the cases by hand, or save it as JSON Lines or CSV."
        )
    else:
        lines = ({renamed.get(key, key): value for key, value in row.items()} for row in rows)
        added = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    write_file(path.resolve(), before + b"\n" * (not text.endswith(("\n", "\r"))) + added.encode())
    return list(rows)


def _csv(header: Header, rows: Sequence[Row]) -> str:
    text = io.StringIO()
    cells = ([as_text(row.get(column, "")) for column in header.columns] for row in rows)
    csv.writer(text, delimiter=header.delimiter).writerows(cells)
    return text.getvalue()

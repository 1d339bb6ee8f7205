"""Writes the cases that were found into a manifest that people can edit."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path

from metric_impl.errors import SettingsError
from metric_impl.files import replacing
from worldatlas_assets.catalog.records import CSV_SUFFIXES, Header, as_text, find_header

Row = dict[str, str]

COLUMNS = ("sample_id", "suite", "subject", "prompt", "style", "motion_category", "path", "seeds")


def write_manifest(path: Path, rows: Sequence[Row]) -> None:
    text = ",".join(COLUMNS) + "\r\n" + _csv(Header(1, list(COLUMNS), ","), rows)
    with replacing(path) as temporary:
        # Excel needs the byte-order mark for anything but ASCII, and scripts trip over it.
        temporary.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def extend_manifest(path: Path, rows: Sequence[Row]) -> None:
    """Adds rows in the file's own form. What it holds stays as it is."""
    before = path.read_bytes()
    text = before.decode("utf-8-sig")
    if path.suffix.lower() in CSV_SUFFIXES:
        added = _csv(find_header(path, io.StringIO(text, newline="")), rows)
    elif text.lstrip().startswith("["):
        raise SettingsError(
            f"{path} is a JSON array. Add the cases by hand, or save it as JSON Lines or CSV."
        )
    else:
        added = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    with replacing(path.resolve()) as temporary:
        temporary.write_bytes(before + b"\n" * (not text.endswith(("\n", "\r"))) + added.encode())


def _csv(header: Header, rows: Sequence[Row]) -> str:
    text = io.StringIO()
    cells = ([as_text(row.get(column, "")) for column in header.columns] for row in rows)
    csv.writer(text, delimiter=header.delimiter).writerows(cells)
    return text.getvalue()

"""Output and checks that the commands share."""

import json
import math
import os
import socket
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from metric_impl.errors import CannotRun, SettingsError
from worldatlas_assets.workspace.layout import find_workspace

if TYPE_CHECKING:
    import duckdb

notes = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

# What stood before the command's name: `worldatlas -w DIR run`.
leading_workspace: list[Path] = []


def workspace_root(option: Path | None) -> Path:
    return find_workspace(option or next(iter(leading_workspace), None))


def assignments(option: str, written: Iterable[str] | None) -> dict[str, str]:
    pairs = [each.partition("=") for each in written or ()]
    for name, equals, value in pairs:
        if not (name.strip() and equals and value.strip()):
            raise SettingsError(f"{option} takes NAME=VALUE; got {name + equals + value!r}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def coordinates(written: str, option: str, form: str) -> Any:
    with suppress(ValueError):
        numbers = [float(part) for part in written.strip("[]() ").split(",")]
        if len(numbers) == len(form.split(",")) and all(map(math.isfinite, numbers)):
            return numbers
    raise SettingsError(f"{option} takes {form} in pixels; got {written!r}.")


def emit(row: Mapping[str, Any]) -> None:
    print(json.dumps(row, default=str, allow_nan=False), flush=True)


def plain(value: object) -> str:
    """Text that cannot steer the terminal."""
    if value is None:
        return "–"
    text = f"{value:.4f}" if isinstance(value, float) else str(value)
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(line: str) -> None:
    notes.print(plain(line))


def warn(line: str) -> None:
    notes.print(plain(line), style="yellow")


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        numeric = all(isinstance(row[index], int | float | None) for row in rows)
        table.add_column(Text(plain(header)), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(value)) for value in row))
    # In a pipe or a log nothing is gained by folding at 80 columns.
    console = Console() if os.isatty(1) else Console(width=240)
    if title:
        console.print(Text(plain(title), style="bold"))
    console.print(table)
    console.print()


def free_port(wanted: int | None, usual: int) -> int:
    """The wanted port, else the first free one from the usual one up."""
    for port in [wanted] if wanted else range(usual, usual + 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise CannotRun(f"Port {wanted or usual} is in use. Choose another with --port.")


def warn_if_unofficial(connection: duckdb.DuckDBPyConnection) -> None:
    query = "SELECT unofficial_because FROM protocols WHERE is_current AND NOT official"
    for (because,) in connection.execute(query).fetchall():
        warn(f"Not official. {because}")

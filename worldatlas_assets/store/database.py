"""The read side of `results.duckdb`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from metric_impl.errors import CannotRun

FORMAT_VERSION = 1
FILE_NAME = "results.duckdb"


def quoted(text: Path | str) -> str:
    """A string literal, for the few statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


@contextmanager
def read_results(workspace: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A read-only connection to the newest published file. Open one per piece of work (10 ms)."""
    path = workspace / FILE_NAME
    if not path.exists():
        raise CannotRun(f"There are no results in {workspace} yet. Score it with `worldatlas run`.")
    # A plain connect() would share an older file that is still open in this process.
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        try:
            connection.execute(f"ATTACH {quoted(path)} AS results (READ_ONLY); USE results")
        except duckdb.Error as error:
            raise CannotRun(f"Cannot open {path}: {error}") from error
        yield connection


def stream(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(2048):
        yield from rows

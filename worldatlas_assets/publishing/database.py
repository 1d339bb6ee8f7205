"""The read side of `results.duckdb`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from metric_impl.errors import CannotRun
from worldatlas_assets.store import FORMAT_VERSION
from worldatlas_assets.store.connection import connect


@contextmanager
def read_results(workspace: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A read-only connection to the newest published file. Open one per piece of work (10 ms)."""
    with connect(workspace) as connection:
        try:
            [(version,)] = connection.execute("SELECT format_version FROM workspace").fetchall()
        except (duckdb.Error, ValueError) as error:
            raise CannotRun(
                f"The database in {workspace} is damaged. `worldatlas run` rebuilds it."
            ) from error
        if version > FORMAT_VERSION:
            raise CannotRun(
                f"These results have format {version}, from a newer WorldAtlas. Upgrade to open them."
            )
        if version == FORMAT_VERSION:
            yield connection
            return
    from worldatlas_assets.publishing.building import publishing

    with publishing(workspace):
        pass
    with connect(workspace) as connection:
        yield connection


def stream(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(2048):
        yield from rows

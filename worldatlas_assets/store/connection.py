"""Opens `results.duckdb` read-only, as it is. It is also the store's last copy of what was published."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from metric_impl.errors import CannotRun
from worldatlas_assets.workspace.layout import DATABASE_FILE


class Locked(CannotRun):
    """Somebody has the database open for writing."""


def quoted(text: Path | str) -> str:
    """A string literal, for the few statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


@contextmanager
def connect(root: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    path = root / DATABASE_FILE
    if not path.exists():
        raise CannotRun(f"There are no results in {root} yet. Score it with `worldatlas run`.")
    # A plain connect() would share an older file that is still open in this process.
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        try:
            connection.execute(f"ATTACH {quoted(path)} AS results (READ_ONLY); USE results")
        except duckdb.Error as error:
            if "lock" in str(error):
                raise Locked(
                    f"Another program has {path} open for writing, which locks readers out. "
                    "Close it, and open it with `duckdb -readonly` next time."
                ) from error
            raise CannotRun(f"Cannot open {path}: {error}") from error
        yield connection

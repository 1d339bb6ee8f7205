"""What the pages read. Results are cached by the identity of results.duckdb; connections never are."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from duckdb import DuckDBPyConnection

from metric_impl.files import signature
from worldatlas_assets.results.database import read_results
from worldatlas_assets.results.rankings import Scope, Standing, load_grid, revisions, standings
from worldatlas_assets.workspace.layout import DATABASE_FILE, WORKSPACE_VARIABLE

Row = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")


def workspace() -> Path:
    return Path(os.environ.get(WORKSPACE_VARIABLE, ".")).absolute()


def identity() -> str | None:
    try:
        return signature((workspace() / DATABASE_FILE).stat())
    except OSError:
        return None


def cached(read: Callable[Concatenate[DuckDBPyConnection, P], T], size: int = 16) -> Callable[P, T]:
    """Callers share what it returns and must not change it."""

    @lru_cache(size)
    def of_file(_identity: str | None, /, *args: Any, **kwargs: Any) -> T:
        with read_results(workspace()) as connection:
            return read(connection, *args, **kwargs)

    return lambda *args, **kwargs: of_file(identity(), *args, **kwargs)


def _rows(connection: DuckDBPyConnection, sql: str, *parameters: object) -> list[Row]:
    return revisions.records(connection.execute(sql, parameters))


def _standings(_: DuckDBPyConnection, revision: str, suite: str, scope: Scope) -> list[Standing]:
    return standings(grid(revision, suite), scope)


rows = cached(_rows, size=256)
grid = cached(load_grid, size=8)
ranked = cached(_standings)
known_revisions = cached(revisions.revisions)
suites = cached(revisions.suites)
rank_changes = cached(revisions.rank_changes)
parameter_changes = cached(revisions.parameter_changes)


def case(suite: str, sample_id: str) -> Row:
    return rows("SELECT * FROM cases WHERE suite = ? AND sample_id = ?", suite, sample_id)[0]


def videos(suite: str, sample_id: str) -> dict[str, Row]:
    found = rows("SELECT * FROM videos WHERE suite = ? AND sample_id = ?", suite, sample_id)
    return {video["model"]: video for video in found}

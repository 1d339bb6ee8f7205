"""What the pages read. Results are cached by the identity of results.duckdb; connections never are."""

import os
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Concatenate

from duckdb import DuckDBPyConnection

from metric_impl.errors import CannotRun
from metric_impl.files import signature
from worldatlas_assets.presentation.ranking import Ranking
from worldatlas_assets.presentation.records import Row
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings import (
    Board,
    Grid,
    Matchup,
    Scope,
    Standing,
    changes,
    head_to_head,
    loading,
    revisions,
    standings,
)
from worldatlas_assets.rankings.unscored import unscored as read_unscored
from worldatlas_assets.workspace.layout import DATABASE_FILE, WORKSPACE_VARIABLE


def workspace() -> Path:
    return Path(os.environ.get(WORKSPACE_VARIABLE, ".")).absolute()


def identity() -> str | None:
    try:
        return signature((workspace() / DATABASE_FILE).stat())
    except OSError:
        return None


def readable() -> bool:
    try:
        with read_results(workspace()):
            return True
    except CannotRun:
        return False


def cached[**P, T](read: Callable[Concatenate[DuckDBPyConnection, P], T], size: int = 16) -> Callable[P, T]:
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


def _matchups(
    _: DuckDBPyConnection, revision: str, suite: str, scope: Scope, a: str, b: str
) -> dict[str, Matchup]:
    return {row.metric: row for row in head_to_head(grid(revision, suite), a, [b], scope)}


rows = cached(_rows, size=256)
grid = cached(loading.load_grid, size=8)
metrics = cached(loading.load_metrics)
ranked = cached(_standings, size=64)
matchups = cached(_matchups)
unscored = cached(read_unscored)
known_revisions = cached(revisions.revisions)
suites = cached(revisions.suites)
rank_changes = cached(revisions.rank_changes)
parameter_changes = cached(revisions.parameter_changes)
what_changed = cached(changes.what_changed)


def ranking(grid: Grid, scope: Scope, board: Board) -> Ranking:
    return Ranking(grid, scope, board, partial(ranked, grid.revision, grid.suite))

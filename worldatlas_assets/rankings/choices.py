"""Turns the names that a user typed into a revision, suites and a board."""

from collections.abc import Collection, Iterable

from duckdb import DuckDBPyConnection

from metric_impl.errors import CannotRun, SettingsError, require_known
from worldatlas_assets.rankings.grid import Grid, GridMetric, Scope, named
from worldatlas_assets.rankings.loading import load_grid
from worldatlas_assets.rankings.revisions import EXPERIMENTAL, RevisionSummary, revisions, suites

NOTHING_TO_RANK = "There is nothing to rank yet. `worldatlas status` shows what a run would score."


def choose_revision(connection: DuckDBPyConnection, name: str | None) -> RevisionSummary:
    """A protocol's name stands for its current or newest revision."""
    known = revisions(connection)
    if not known:
        raise CannotRun(NOTHING_TO_RANK)
    by_name = {revision.protocol: revision for revision in reversed(known)}
    by_name |= {revision.name: revision for revision in known}
    return known[0] if name is None else by_name[checked("revision", name, by_name)]


def choose_suites(connection: DuckDBPyConnection, revision: RevisionSummary, name: str | None) -> list[str]:
    """By default every suite but the experimental one, unless there is no other."""
    known = suites(connection, revision.name)
    if name is not None:
        return [checked("suite", name, known)]
    return [suite for suite in known if suite != EXPERIMENTAL] or known


def choose_grids(
    connection: DuckDBPyConnection, revision: RevisionSummary, suite: str | None, scope: Scope
) -> list[Grid]:
    """The chosen suites that have cases in this scope."""
    grids = [
        load_grid(connection, revision.name, name) for name in choose_suites(connection, revision, suite)
    ]
    if scope.style is not None:
        checked("style", scope.style, {name for grid in grids for name in named(grid.styles)})
    if scope.motion_category is not None:
        categories = {name for grid in grids for name in named(grid.motion_categories)}
        checked("motion category", scope.motion_category, categories)
    if not (grids := [grid for grid in grids if grid.cases_in(scope).any()]):
        raise SettingsError("No case has both that style and that motion category.")
    return grids


def choose_board(name: str, known: Collection[str], metrics: Iterable[GridMetric]) -> str:
    name = next((metric.name for metric in metrics if name in metric.aliases), name)
    return checked("metric or dimension", name, known)


def checked(kind: str, name: str, known: Collection[str]) -> str:
    require_known(kind, [name], known)
    return name

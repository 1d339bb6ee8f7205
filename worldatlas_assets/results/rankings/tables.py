"""Adds the ranking tables and views to a database that is being built."""

from collections.abc import Iterator
from importlib.resources import files

from duckdb import DuckDBPyConnection

from worldatlas_assets.results import schema
from worldatlas_assets.results.rankings.grid import ALL_CASES, Grid, Scope, load_grid, named
from worldatlas_assets.results.rankings.head_to_head import head_to_head
from worldatlas_assets.results.rankings.standings import standings

SQL = (files(__package__) / "tables.sql").read_text(encoding="utf-8")
RULES_VERSION = 2
"""Raise it when the same scores would give other rows, so that published databases are built again."""


def add_rankings(connection: DuckDBPyConnection, revision: str) -> None:
    """Needs the revision's rows in the base tables."""
    suites = connection.execute(
        """SELECT DISTINCT suite, is_current OR imported FROM cells JOIN protocols USING (revision)
        WHERE revision = ? ORDER BY ALL""",
        [revision],
    ).fetchall()
    for suite, in_use in suites:
        grid = load_grid(connection, revision, suite)
        # Past revisions pile up, so they keep only what their history needs.
        for scope in _scopes(grid) if in_use else [ALL_CASES]:
            schema.insert(
                connection, "rankings", (vars(row) | scope._asdict() for row in standings(grid, scope))
            )
        if in_use:
            schema.insert(connection, "matchups", _matchups(grid))


def _scopes(grid: Grid) -> list[Scope]:
    return [
        ALL_CASES,
        Scope(common=True),
        *(Scope(style=style) for style in named(grid.styles)),
        *(Scope(motion_category=category) for category in named(grid.motion_categories)),
    ]


def _matchups(grid: Grid) -> Iterator[dict[str, object]]:
    for index, model in enumerate(grid.models):
        for matchup in head_to_head(grid, model, grid.models[index + 1 :]):
            yield vars(matchup)
            yield vars(matchup.mirrored())

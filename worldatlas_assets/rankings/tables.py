"""Adds the ranking tables and views to a database that is being built."""

from collections.abc import Iterator
from importlib.resources import files

from duckdb import DuckDBPyConnection

from worldatlas_assets.rankings.grid import ALL_CASES, Grid, Scope, load_grid, named
from worldatlas_assets.rankings.head_to_head import head_to_head
from worldatlas_assets.rankings.standings import standings
from worldatlas_assets.store import schema
from worldatlas_assets.store.database import quoted


def add_rankings(connection: DuckDBPyConnection) -> None:
    """Needs the base tables and `score_history`."""
    schema.create(connection, (files(__package__) / "tables.sql").read_text(encoding="utf-8"))
    _inherit_comments(connection)
    suites = connection.execute(
        """SELECT DISTINCT revision, suite, is_current OR imported FROM cells JOIN protocols USING (revision)
        ORDER BY ALL"""
    ).fetchall()
    for revision, suite, in_use in suites:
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


def _inherit_comments(connection: DuckDBPyConnection) -> None:
    bare = connection.execute(
        """WITH columns AS (SELECT * FROM duckdb_columns() WHERE database_name = current_database())
        SELECT view.table_name, column_name, source.comment
        FROM columns AS view JOIN columns AS source USING (column_name)
        WHERE view.comment IS NULL AND source.table_name = CASE
            WHEN view.table_name = 'head_to_head' THEN 'matchups'
            WHEN view.table_name SIMILAR TO 'leaderboard.*|(rank|score)_changes' THEN 'rankings' END"""
    ).fetchall()
    for view, column, comment in bare:
        connection.execute(f'COMMENT ON COLUMN {view}."{column}" IS {quoted(comment)}')

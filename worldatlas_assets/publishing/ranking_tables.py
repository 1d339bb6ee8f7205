"""Adds the ranking tables and views to a database that is being built."""

from collections.abc import Iterator
from importlib.resources import files

from duckdb import DuckDBPyConnection

from worldatlas_assets.publishing import schema
from worldatlas_assets.rankings.grid import ALL_CASES, Grid, Scope, named
from worldatlas_assets.rankings.head_to_head import Duels
from worldatlas_assets.rankings.loading import load_grid
from worldatlas_assets.rankings.standings import Standing, standings

SQL = (files(__package__) / "rankings.sql").read_text(encoding="utf-8")
RULES_VERSION = 4
"""Raise it when the same scores would give other rows, so that published databases are built again."""
# Pairs grow as the square of the models, so a larger suite stores only each model's neighbours in rank.
ALL_PAIRS_UP_TO = 64
NEIGHBOURS = 12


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
        boards = {scope: standings(grid, scope) for scope in (_scopes(grid) if in_use else [ALL_CASES])}
        schema.insert(
            connection, "rankings", (vars(row) | scope._asdict() for scope in boards for row in boards[scope])
        )
        if in_use:
            schema.insert(connection, "matchups", _matchups(grid, boards[ALL_CASES]))


def _scopes(grid: Grid) -> list[Scope]:
    return [
        ALL_CASES,
        Scope(common=True),
        *(Scope(style=style) for style in named(grid.styles)),
        *(Scope(motion_category=category) for category in named(grid.motion_categories)),
    ]


def _matchups(grid: Grid, rows: list[Standing]) -> Iterator[dict[str, object]]:
    positions = {model: index for index, model in enumerate(grid.models)}
    order = [positions[row.model] for row in rows[: len(positions)]]
    duels, reach = Duels(grid), len(order) if len(order) <= ALL_PAIRS_UP_TO else NEIGHBOURS
    for place, model in enumerate(order, 1):
        for matchup in duels.of(model, order[place : place + reach]):
            yield vars(matchup)
            yield vars(matchup.mirrored())

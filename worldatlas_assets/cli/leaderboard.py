"""`worldatlas leaderboard`."""

import shutil
import sys
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, show_table, workspace_root
from worldatlas_assets.presentation.ranking import Ranking
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings import OVERALL, Scope, boards, standings
from worldatlas_assets.rankings import notes as words
from worldatlas_assets.rankings.choices import choose_board, choose_grids, choose_revision
from worldatlas_assets.rankings.notes import caveats, not_official

GUTTER = 3
FIXED_COLUMNS = 3
PIPE_WIDTH = 240

Column = tuple[str, list[str]]


def leaderboard(
    metric: options.Board = None,
    suite: options.Suite = None,
    common: Annotated[bool, typer.Option("--common", help="Means on the cases that all scored.")] = False,
    style: options.Style = None,
    category: options.Category = None,
    protocol: options.Revision = None,
    as_json: options.Json = False,
    workspace: options.Workspace = None,
) -> None:
    """Rank the models, with 95 % intervals and coverage."""
    scope = Scope(common, style, category)
    print_leaderboard(
        workspace_root(workspace), as_json, metric=metric, suite=suite, scope=scope, protocol=protocol
    )


def print_leaderboard(
    root: Path,
    as_json: bool = False,
    *,
    metric: str | None = None,
    suite: str | None = None,
    scope: Scope | None = None,
    protocol: str | None = None,
) -> None:
    scope = scope or Scope()
    with read_results(root) as connection:
        revision = choose_revision(connection, protocol)
        grids = choose_grids(connection, revision, suite, scope)
    every = [(grid, board) for grid in grids for board in boards(grid, scope)]
    known = {board.name for _, board in every}
    name = choose_board(metric or OVERALL, known, (each for grid in grids for each in grid.metrics))
    rankings = [Ranking(g, scope, b, cache(partial(standings, g))) for g, b in every if b.name == name]
    for ranking in rankings:
        if as_json:
            for row in ranking.places:
                emit(vars(row))
        else:
            _show(ranking)
        for note in caveats(ranking.places, scope, ranking.grid):
            say(note)
    if not all(ranking.board.official for ranking in rankings):
        say(not_official(revision))


def _show(ranking: Ranking) -> None:
    grid, board, places = ranking.grid, ranking.board, ranking.places
    uncertain, columns = any(map(words.uncertain, places)), []
    for column in ranking.columns(last=["coverage", "beside", "raw", "part"]):
        if column.kind == "beside":
            columns.append((f"{column.board.name} rank", list(map(words.rank_label, column.rows))))
        header = column.board.name if column.is_score else column.title.lower()
        columns.append((header, [column.text(row) or "–" for row in column.rows]))
        if column.kind == "coverage" and uncertain:
            columns.append(("could be", list(map(words.rank_range, places))))
    for header, text in ("cases", words.counts), ("seeds", words.seeds):
        if any(map(text, places)):
            columns.append((header, [text(row) or "–" for row in places]))

    title: str | None = words.heading(grid.suite, ranking.scope, grid.revision, board.official, grid.sample)
    title = f"{ranking.moves_more}\n{title}".lstrip()
    for table in _fitting(columns):
        show_table([header for header, _ in table], zip(*(cells for _, cells in table), strict=True), title)
        title = None
    if uncertain:
        say(words.NOT_CLEAR)
    for note in ranking.about_beside():
        say(note)
    if len(board.counted) > 1 and (weights := words.weights(grid, board)):
        say(weights)
    unranked: dict[tuple[str, str | None], list[str]] = {}
    for row in places:
        if row.unranked_because:
            unranked.setdefault((row.unranked_because, row.cause), []).append(row.model)
    for (reason, cause), models in unranked.items():
        say(f"Unranked because {reason}: {', '.join(models)}. {words.remedy(cause)}")


def _fitting(columns: list[Column]) -> list[list[Column]]:
    """As many tables as a terminal needs, since folded numbers cannot be read. Each names the models."""
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPE_WIDTH
    tables = [columns[:FIXED_COLUMNS]]
    for column in columns[FIXED_COLUMNS:]:
        widths = (max(map(len, [header, *cells])) + GUTTER for header, cells in [*tables[-1], column])
        if sum(widths) - GUTTER > room:
            tables.append([columns[1]])
        tables[-1].append(column)
    return tables

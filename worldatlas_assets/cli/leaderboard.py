"""`worldatlas leaderboard`."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worldatlas_assets.cli.common import (
    JsonOption,
    WorkspaceOption,
    emit,
    notes,
    plain,
    show_table,
    workspace_root,
)

if TYPE_CHECKING:
    from worldatlas_assets.rankings import Grid, Scope, Standing

GUTTER = 3
FIXED_COLUMNS = 3
PIPE_WIDTH = 240

Column = tuple[str, list[str]]

BoardOption = Annotated[str | None, typer.Option("--metric", help="A metric, a dimension or overall.")]
SuiteOption = Annotated[str | None, typer.Option(help="Only this suite; by default all but experimental.")]
StyleOption = Annotated[str | None, typer.Option(help="Only the cases of this style.")]
CategoryOption = Annotated[str | None, typer.Option(help="Only the cases of this motion category.")]
RevisionOption = Annotated[
    str | None, typer.Option("--protocol", metavar="REVISION", help="A past or imported revision.")
]


def leaderboard(
    metric: BoardOption = None,
    suite: SuiteOption = None,
    common: Annotated[bool, typer.Option("--common", help="Means on the cases that all scored.")] = False,
    style: StyleOption = None,
    category: CategoryOption = None,
    protocol: RevisionOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Rank the models, with 95 % intervals and coverage."""
    from worldatlas_assets.rankings import Scope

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
    scope: "Scope | None" = None,
    protocol: str | None = None,
) -> None:
    from worldatlas_assets.publishing.database import read_results
    from worldatlas_assets.rankings import OVERALL, Scope, standings
    from worldatlas_assets.rankings.choices import choose_board, choose_grids, choose_revision
    from worldatlas_assets.rankings.notes import caveats, not_official

    scope = scope or Scope()
    with read_results(root) as connection:
        revision = choose_revision(connection, protocol)
        grids = choose_grids(connection, revision, suite, scope)
    by_suite = [standings(grid, scope) for grid in grids]
    known = {row.metric for rows in by_suite for row in rows}
    name = choose_board(metric or OVERALL, known, (each for grid in grids for each in grid.metrics))
    for grid, rows in zip(grids, by_suite, strict=True):
        if not (board := [row for row in rows if row.metric == name]):
            continue
        if as_json:
            for row in board:
                emit(vars(row))
        else:
            _show(grid, scope, board, rows)
        for note in caveats(board, scope, grid):
            notes.print(plain(note))
    if not all(row.official for rows in by_suite for row in rows if row.metric == name):
        notes.print(plain(not_official(revision)))


def _show(grid: "Grid", scope: "Scope", places: list["Standing"], rows: list["Standing"]) -> None:
    from worldatlas_assets.rankings import OVERALL, boards
    from worldatlas_assets.rankings import notes as words
    from worldatlas_assets.rankings.boards import beside_overall
    from worldatlas_assets.rankings.figures import coverage, interval, number

    every = boards(grid, scope)
    board = next(board for board in every if board.name == places[0].metric)
    by_name = {(row.metric, row.model): row for row in rows}

    def column(text: Callable[["Standing"], str | None], name: str = board.name) -> list[str]:
        return [text(by_name[name, row.model]) or "–" for row in places]

    def mean(row: "Standing") -> str:
        return number(row.mean)

    columns = [
        ("rank", column(words.rank_label)),
        ("model", column(lambda row: row.model)),
        (board.name, column(mean)),
        ("95 % interval", column(lambda row: interval(row.ci_low, row.ci_high))),
        ("coverage", column(lambda row: coverage(row.coverage))),
    ]
    if uncertain := any(map(words.uncertain, places)):
        columns.append(("could be", column(words.rank_range)))
    for other in beside_overall(every) if board.name == OVERALL else []:
        columns.append((f"{other.name} rank", column(words.rank_label, other.name)))
        columns.append((other.name, column(mean, other.name)))
    if board.level != "metric":
        names = [grid.metrics[member].name for member in board.members]
        columns += [(name, column(mean, name)) for name in names if name not in board.left_out]
    for header, text in {"raw mean": words.raw, "cases": words.counts, "seeds": words.seeds}.items():
        if any(map(text, places)):
            columns.append((header, column(text)))

    title: str | None = words.heading(grid.suite, scope, grid.revision, board.official, grid.sample)
    for table in _fitting(columns):
        show_table([header for header, _ in table], zip(*(cells for _, cells in table), strict=True), title)
        title = None
    if uncertain:
        notes.print(words.NOT_CLEAR)
    if len(board.counted) > 1:
        notes.print(plain(words.weights(grid, board)))
    unranked: dict[tuple[str, str | None], list[str]] = {}
    for row in places:
        if row.unranked_because:
            unranked.setdefault((row.unranked_because, row.cause), []).append(row.model)
    for (reason, cause), models in unranked.items():
        notes.print(plain(f"Unranked because {reason}: {', '.join(models)}. {words.remedy(cause)}"))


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

"""`worldatlas leaderboard`."""

import math
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metric_impl.errors import Status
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
    from worldatlas_assets.results.rankings import Scope, Standing

GUTTER = 3
FIXED_COLUMNS = 5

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
    common: Annotated[bool, typer.Option("--common", help="Only the cases that every model scored.")] = False,
    style: StyleOption = None,
    category: CategoryOption = None,
    protocol: RevisionOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Rank the models, with 95 % intervals and coverage."""
    from worldatlas_assets.results.rankings import Scope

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
    from worldatlas_assets.results.database import read_results
    from worldatlas_assets.results.rankings import OVERALL, Scope, standings
    from worldatlas_assets.results.rankings.choices import choose_board, choose_grids, choose_revision
    from worldatlas_assets.results.rankings.notes import caveats, not_official

    scope = scope or Scope()
    with read_results(root) as connection:
        revision = choose_revision(connection, protocol)
        by_suite = [standings(grid, scope) for grid in choose_grids(connection, revision, suite, scope)]
    name = choose_board(metric or OVERALL, {row.metric for rows in by_suite for row in rows})
    for rows in by_suite:
        if not (board := [row for row in rows if row.metric == name]):
            continue
        if as_json:
            for row in board:
                emit(vars(row))
        else:
            _show(board, scope, beside=[row for row in rows if row.level == "metric" and not metric])
        for note in caveats(board, scope):
            notes.print(plain(note))
    if not all(row.official for rows in by_suite for row in rows if row.metric == name):
        notes.print(plain(not_official(revision)))


def _show(board: list["Standing"], scope: "Scope", beside: list["Standing"]) -> None:
    from worldatlas_assets.results.rankings.figures import coverage, interval, number
    from worldatlas_assets.results.rankings.notes import NOT_CLEAR, heading, rank_label

    first = board[0]
    columns = {
        "rank": [rank_label(row) for row in board],
        "model": [row.model for row in board],
        first.metric: [number(row.mean) for row in board],
        "95 % interval": [interval(row.ci_low, row.ci_high) for row in board],
        "coverage": [coverage(row.coverage) for row in board],
    }
    means = {(row.metric, row.model): number(row.mean) for row in beside}
    for metric in dict.fromkeys(row.metric for row in beside if row.scored or row.stale):
        columns[metric] = [means[metric, row.model] for row in board]
    if not beside:
        columns |= {status.value: [str(getattr(row, status)) for row in board] for status in Status}
    title: str | None = heading(first.suite, scope, first.revision, first.official)
    for headers in _fitting(columns):
        show_table(headers, zip(*(columns[header] for header in headers), strict=True), title)
        title = None
    if any(row.clear_of_next is False for row in board):
        notes.print(NOT_CLEAR)
    for reason in dict.fromkeys(row.unranked_because for row in board if row.unranked_because):
        models = ", ".join(row.model for row in board if row.unranked_because == reason)
        notes.print(plain(f"Unranked because {reason}: {models}."))


def _fitting(columns: dict[str, list[str]]) -> list[list[str]]:
    """The headers of as many tables as a terminal needs, since folded numbers cannot be read."""
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    widths = {header: max(map(len, [header, *cells])) + GUTTER for header, cells in columns.items()}
    headers = list(columns)
    tables = [headers[:FIXED_COLUMNS]]
    for header in headers[FIXED_COLUMNS:]:
        if sum(widths[name] for name in [*tables[-1], header]) - GUTTER > room:
            tables.append(["model"])
        tables[-1].append(header)
    return tables

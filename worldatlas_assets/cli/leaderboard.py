"""`worldatlas leaderboard`."""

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
    from worldatlas_assets.rankings import Scope, Standing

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
    from worldatlas_assets.rankings import OVERALL, Scope, standings
    from worldatlas_assets.rankings.choices import choose_board, choose_grids, choose_revision
    from worldatlas_assets.rankings.notes import caveats, not_official
    from worldatlas_assets.store.database import read_results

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
    from worldatlas_assets.rankings.figures import coverage, interval, number
    from worldatlas_assets.rankings.notes import NOT_CLEAR, heading, rank_label

    first = board[0]
    means = {(row.metric, row.model): number(row.mean) for row in beside}
    metrics = list(dict.fromkeys(row.metric for row in beside if row.scored or row.stale))
    counts = [] if beside else ["scored", "not_applicable", "failed", "missing"]
    show_table(
        ["rank", "model", first.metric, "95 % interval", "coverage", *metrics, *counts],
        [
            [
                rank_label(row),
                row.model,
                number(row.mean),
                interval(row.ci_low, row.ci_high),
                coverage(row.coverage),
                *(means[metric, row.model] for metric in metrics),
                *(getattr(row, count) for count in counts),
            ]
            for row in board
        ],
        title=heading(first.suite, scope, first.revision, first.official),
    )
    if any(row.clear_of_next is False for row in board):
        notes.print(NOT_CLEAR)
    for reason in dict.fromkeys(row.unranked_because for row in board if row.unranked_because):
        models = ", ".join(row.model for row in board if row.unranked_because == reason)
        notes.print(plain(f"Unranked because {reason}: {models}."))

"""`worldatlas compare`."""

from typing import Annotated

import typer

from metric_impl.errors import SettingsError
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, show_table, workspace_root
from worldatlas_assets.figures import interval, number, percent
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings import Matchup, Scope, boards, head_to_head
from worldatlas_assets.rankings.choices import checked, choose_board, choose_grids, choose_revision
from worldatlas_assets.rankings.notes import (
    ONE_PAIR,
    heading,
    lacking,
    moves_more,
    named,
    not_official,
    unlike_formats,
    verdict,
)


def compare(
    model: Annotated[str, typer.Argument(metavar="A", help="A model.")],
    opponent: Annotated[str, typer.Argument(metavar="B", help="Another model.")],
    metric: options.Board = None,
    suite: options.Suite = None,
    style: options.Style = None,
    category: options.Category = None,
    protocol: options.Revision = None,
    as_json: options.Json = False,
    workspace: options.Workspace = None,
) -> None:
    """Compare two models on the cases that both scored."""
    scope = Scope(style=style, motion_category=category)
    with read_results(workspace_root(workspace)) as connection:
        revision = choose_revision(connection, protocol)
        grids = choose_grids(connection, revision, suite, scope)
    for name in (model, opponent):
        checked("model", name, {known for grid in grids for known in grid.models})
    if model == opponent:
        raise SettingsError("Name two different models.")
    shared = [grid for grid in grids if {model, opponent} <= set(grid.models)]
    if not shared:
        raise SettingsError(f"{model!r} and {opponent!r} have no suite in common.")
    rows = [row for grid in shared for row in head_to_head(grid, model, [opponent], scope)]
    if metric:
        board = choose_board(
            metric, {row.metric for row in rows}, (m for grid in shared for m in grid.metrics)
        )
        rows = [row for row in rows if row.metric == board]

    for grid in shared:
        if not (here := [row for row in rows if row.suite == grid.suite]):
            continue
        if as_json:
            for row in here:
                emit(vars(row))
        else:
            about = heading(grid.suite, scope, revision.name, here[0].official, revision.sample)
            shown = {row.metric for row in here}
            metrics = (grid.metrics[m] for b in boards(grid, scope) if b.name in shown for m in b.counted)
            sides = " against ".join(named(name, grid.read_as.get(name)) for name in (model, opponent))
            _show(here, f"{moves_more(metrics)}\n{sides}: {about}".lstrip())
        if note := lacking(here[0]):
            say(note)
    if any(row.distinguishable for row in rows) and any(len(grid.models) > 2 for grid in shared):
        say(ONE_PAIR)
    if any(row.unlike_formats for row in rows):
        say(unlike_formats(shared[0]))
    if not all(row.official for row in rows):
        say(not_official(revision))


def _show(rows: list[Matchup], title: str) -> None:
    show_table(
        ["metric", "difference", "95 % interval", "win rate", "won/tied/lost", "verdict"],
        [
            [
                row.metric,
                number(row.difference, "+.3f"),
                interval(row.ci_low, row.ci_high, "+.3f"),
                percent(row.win_rate),
                f"{row.wins}/{row.ties}/{row.losses}",
                verdict(row),
            ]
            for row in rows
        ],
        title=title,
    )

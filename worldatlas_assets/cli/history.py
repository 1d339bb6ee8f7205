"""`worldatlas history`."""

from typing import Annotated, Any

import typer

from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, show_table, workspace_root
from worldatlas_assets.figures import number
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings.changes import what_changed
from worldatlas_assets.rankings.choices import choose_board, choose_revision, choose_suites
from worldatlas_assets.rankings.loading import load_metrics
from worldatlas_assets.rankings.notes import not_official
from worldatlas_assets.rankings.revisions import parameter_changes, previous, rank_changes, revisions


def history(
    start: Annotated[
        str | None, typer.Argument(metavar="[FROM]", help="By default the previous revision.")
    ] = None,
    end: Annotated[
        str | None, typer.Argument(metavar="[TO]", help="By default the current revision.")
    ] = None,
    metric: options.Board = None,
    suite: options.Suite = None,
    as_json: options.Json = False,
    workspace: options.Workspace = None,
) -> None:
    """Show how means and ranks moved between two revisions, and what changed."""
    with read_results(workspace_root(workspace)) as connection:
        known = revisions(connection)
        later = choose_revision(connection, end)
        earlier = choose_revision(connection, start) if start else previous(known, later.name)
        say(f"Revisions: {', '.join(revision.name for revision in known)}.")
        if earlier is None or earlier == later:
            say("It takes two revisions to compare. Changing the protocol or importing makes another.")
            return
        changed = parameter_changes(connection, earlier.name, later.name)
        metrics = load_metrics(connection, later.name)
        suites = choose_suites(connection, later, suite)
        rows = [row for name in suites for row in rank_changes(connection, earlier.name, later.name, name)]
        also = {name: what_changed(connection, earlier.name, later.name, name) for name in suites}
    if not rows:
        say("These revisions have no suite and board in common.")
    elif metric:
        board = choose_board(metric, {row["metric"] for row in rows}, metrics)
        rows = [row for row in rows if row["metric"] == board]

    if as_json:
        for row in rows:
            emit(row)
    else:
        if changed:
            show_table(["parameter", earlier.name, later.name], changed)
        for name in dict.fromkeys(row["suite"] for row in rows):
            show_moves(
                [row for row in rows if row["suite"] == name], f"{name}: {earlier.name} to {later.name}"
            )
    for name, sentences in also.items():
        for sentence in sentences:
            say(f"{name}: {sentence}")
    for revision in (earlier, later):
        if not revision.official:
            say(f"{revision.name}: {not_official(revision)}")


def show_moves(rows: list[dict[str, Any]], title: str) -> None:
    show_table(
        ["metric", "model", "rank before", "rank after", "mean before", "mean after", "change"],
        [
            [
                *(row[column] for column in ("metric", "model", "from_rank", "to_rank")),
                number(row["from_mean"]),
                number(row["to_mean"]),
                row.get("presence") or number(row["mean_change"], "+.3f"),
            ]
            for row in rows
        ],
        title=title,
    )

"""`worldatlas weights`: list, download and pin the networks' checkpoints."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from metric_impl.errors import CannotRun
from metric_impl.weights.checkpoints import CHECKPOINTS, checkpoint_named, locate, provenance
from worldatlas_assets.cli.common import JsonOption, emit, notes, plain, show_table

weights = typer.Typer(help="List, download and pin the networks' checkpoints.")


@weights.callback(invoke_without_command=True)
def list_checkpoints(context: typer.Context, as_json: JsonOption = False) -> None:
    """List each checkpoint with its state, source and licence terms."""
    context.meta["weights.json"] = as_json
    if context.invoked_subcommand:
        return
    rows = [_describe(name) for name in CHECKPOINTS]
    if as_json:
        for row in rows:
            emit(row)
        return
    show_table(
        ["checkpoint", "state", "MB", "licence"],
        [[row["name"], row["state"], row["megabytes"], row["licence"]] for row in rows],
    )
    # Addresses and paths are too long for a table, and must stay whole to be copied.
    for row in rows:
        typer.echo(f"\n{row['name']}: {row['title']}, {row['file']}\n  from {row['source']}")
        if row["path"]:
            typer.echo(f"  at {plain(row['path'])}")
        if row["message"]:
            typer.echo(f"  {plain(row['message'])}")


@weights.command()
def pull(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(CHECKPOINTS)}.")] = None,
    protocol: Annotated[str | None, typer.Option(help="Download what this protocol needs.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Download the checkpoints that are absent: those named, or else the official protocol's."""
    from metric_impl.protocol import load_protocol

    wanted = list(names or [])
    if protocol or not wanted:
        wanted += load_protocol(protocol or "official").checkpoints()
    pull_with_progress(wanted, as_json or context.meta["weights.json"])


@weights.command()
def pin(context: typer.Context, name: str, as_json: JsonOption = False) -> None:
    """Vouch that the file in use is the publisher's, so that its scores can be official."""
    from metric_impl.weights import download

    file = download.pin(name)
    notes.print(f"{name}: {plain(file.path)} (SHA-256 {file.sha256}) counts as published.")
    if as_json or context.meta["weights.json"]:
        emit(_describe(name))


def pull_with_progress(names: Iterable[str], as_json: bool = False) -> None:
    """Tries every checkpoint, then raises `CannotRun` if any could not be had."""
    from metric_impl.weights import download

    failed = []
    for name, checkpoint in {name: checkpoint_named(name) for name in names}.items():
        if checkpoint.restrictive:
            notes.print(f"Terms of {checkpoint.title}: {checkpoint.licence}")
        try:
            download.pull(name)
        except CannotRun as error:
            failed.append(name)
            row = _describe(name) | {"message": str(error)}
        else:
            row = _describe(name)
        notes.print(f"{name}: {row['state']}. {plain(row['message'] or row['path'])}")
        if as_json:
            emit(row)
    if failed:
        raise CannotRun(f"Could not get {', '.join(failed)}.")


def _describe(name: str) -> dict[str, Any]:
    checkpoint = CHECKPOINTS[name]
    row = {
        "name": name,
        "title": checkpoint.title,
        "file": " + ".join((checkpoint.file_names[0], *checkpoint.companions)),
        "source": str(checkpoint.source),
        "megabytes": checkpoint.megabytes,
        "licence": checkpoint.licence,
        **dict.fromkeys(("state", "path", "sha256", "provenance", "message")),
    }
    try:
        file = locate(name)
    except CannotRun as error:
        return row | {"state": "unusable", "message": str(error)}
    if file is None:
        return row | {"state": "absent", "message": f"Run `worldatlas weights pull {name}`."}
    row |= {"path": str(file.path), "sha256": file.sha256}
    if file.published:
        return row | {"state": "published", "provenance": provenance(name, file.sha256)}
    advice = f"Its scores are not official. If it is the publisher's, run `worldatlas weights pin {name}`."
    return row | {"state": "unverified", "message": advice}

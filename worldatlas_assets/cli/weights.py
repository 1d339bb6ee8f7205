"""List, download and pin the networks' checkpoints."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from metric_impl.devices import check_device
from metric_impl.errors import CannotRun, SettingsError
from metric_impl.protocol import Protocol, load_protocol
from metric_impl.weights import download
from metric_impl.weights.checkpoints import (
    CHECKPOINTS,
    checkpoint_named,
    failed_check,
    locate,
    provenance,
    was_checked,
)
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import (
    emit,
    leading_workspace,
    plain,
    say,
    show_table,
    warn,
    workspace_root,
)
from worldatlas_assets.workspace.settings import Workspace

weights = typer.Typer(help=__doc__, add_completion=False)


@weights.callback(invoke_without_command=True)
def list_checkpoints(
    context: typer.Context, workspace: options.Workspace = None, as_json: options.Json = False
) -> None:
    """List each checkpoint with its state, source and licence terms."""
    context.meta["weights.json"] = as_json
    context.meta["weights.workspace"] = workspace
    if context.invoked_subcommand:
        return
    _open_protocol(context, workspace)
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
    workspace: options.Workspace = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Download and check the named checkpoints; or else those of --workspace, or the official ones."""
    current = _open_protocol(context, workspace)
    wanted = list(names or [])
    if protocol or not wanted:
        wanted += (load_protocol(protocol) if protocol else current).checkpoints()
    pull_with_progress(wanted, as_json or context.meta["weights.json"], device)


@weights.command()
def pin(
    context: typer.Context,
    name: str,
    workspace: options.Workspace = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Vouch that the file in use is the publisher's, so that its scores can be official."""
    _open_protocol(context, workspace)
    file = download.pin(name)
    _check(name, check_device(device))
    say(f"{name}: {plain(file.path)} (SHA-256 {file.sha256}) counts as published.")
    if as_json or context.meta["weights.json"]:
        emit(_describe(name))


def pull_with_progress(names: Iterable[str], as_json: bool = False, device: str = "auto") -> None:
    """Tries every checkpoint, then raises `CannotRun` if any could not be had or fails its check."""
    check_device(device)
    wanted, errors = {name: checkpoint_named(name) for name in names}, {}
    for name, checkpoint in wanted.items():
        if checkpoint.restrictive:
            say(f"Terms of {checkpoint.title}: {checkpoint.licence}")
        try:
            download.pull(name)
            _check(name, device)
        except CannotRun as error:
            errors[name] = str(error)
    for name in wanted:
        row = _describe(name) | ({"message": errors[name]} if name in errors else {})
        say(f"{name}: {row['state']}. {plain(row['message'] or row['path'])}")
        if as_json:
            emit(row)
    if errors:
        raise CannotRun(f"Could not get a working {', '.join(errors)}.")


def _check(arrived: str, device: str) -> None:
    """Checks the publishers' files that run together with this one. Raises if one fails."""
    from metric_impl.verify.selftest.behaviour import PROBES, check_weights

    files = {name: locate(name) for name, probe in PROBES.items() if arrived in probe.needs}
    trusted = {name: file for name, file in files.items() if file and provenance(name, file.sha256)}
    for name, file in trusted.items():
        if all(files.values()) and not (file.published and was_checked(name, file.sha256)):
            say(f"Checking {name} on a clip with known motion")
            if (check := check_weights(name, device)) and not (check.passed or check.binding):
                warn(f"{check} That limit is only our expectation, so the file counts. Please report it.")
    if failed := [name for name, file in trusted.items() if failed_check(name, file.sha256)]:
        raise CannotRun(_describe(failed[0])["message"])


def _open_protocol(context: typer.Context, named: Path | None) -> Protocol:
    """The named workspace's, else the official one. Opening a workspace makes its plug-ins' files known."""
    if (named := named or context.meta["weights.workspace"]) or leading_workspace:
        return Workspace.open(workspace_root(named)).protocol
    with suppress(SettingsError):  # The command needs no workspace, and must work in a broken one.
        Workspace.open(workspace_root(None))
    return load_protocol()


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
    if failure := failed_check(name, file.sha256):
        advice = f"Check it again with `worldatlas weights pull {name} --device cpu`, or replace the file."
        return row | {
            "state": "failed",
            "message": f"{name} has not passed its check, so its scores are not official. {failure} {advice}",
        }
    advice = f"If it is the publisher's, run `worldatlas weights pin {name}`."
    if file.edited_config:
        advice = "The config.json beside it is not the published one."
    return row | {"state": "unverified", "message": f"Its scores are not official. {advice}"}

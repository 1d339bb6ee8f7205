from pathlib import Path
from typing import Annotated

import typer

from metric_impl.errors import SettingsError
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, workspace_root
from worldatlas_assets.exchange.upstream_in import retire_imported_model
from worldatlas_assets.planning.guard import retire_folders
from worldatlas_assets.publishing import retiring


def retire(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A model, an import or a past revision.")
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="IMPORT", help="NAME is a model of this import.")
    ] = None,
    folder: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Videos, inputs or masks here are gone for good. Repeatable."),
    ] = None,
    seeds: Annotated[
        bool, typer.Option("--seeds", help="NAME stays, and no longer owes seeds beyond the manifest's.")
    ] = False,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Take a model, an import or a revision off the published results. No video or evidence is deleted."""
    root = workspace_root(workspace)
    if bool(name) == bool(folder):
        raise SettingsError("Give a NAME or --folder, and not both.")
    if seeds:
        if source or not name:
            raise SettingsError("--seeds takes the name of one of the workspace's own models.")
        message = retiring.retire_seeds(root, name)
    elif name:
        message = retire_imported_model(root, name, source) if source else retiring.retire(root, name)
    else:
        retire_folders(root, folder or ())
        message = "Those files now count as missing. `worldatlas run` brings the board up to date."
    if as_json:
        emit({"retired": name or folder})
    say(message)

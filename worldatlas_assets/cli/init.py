import shlex
from pathlib import Path
from typing import Annotated

import typer

from metric_impl.errors import SettingsError
from worldatlas_assets.cli.common import JsonOption, emit, notes


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the workspace goes.")],
    predictions: Annotated[Path, typer.Option(metavar="DIR", help="Holds one folder a model.")],
    manifest: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="JSONL or CSV. Without it, cases come from the file names."),
    ] = None,
    protocol: Annotated[str, typer.Option(help="official, preview or a TOML file.")] = "official",
    as_json: JsonOption = False,
) -> None:
    """Make a workspace: write DIR/worldatlas.toml."""
    from worldatlas_assets.catalog import Catalog
    from worldatlas_assets.workspace.settings import Workspace

    if not predictions.expanduser().is_dir():
        raise SettingsError(f"The predictions folder {predictions} does not exist.")
    workspace = Workspace.draft(folder, manifest, predictions, protocol)
    catalog = Catalog(workspace)
    models, cases = list(catalog.models), {suite: len(cases) for suite, cases in catalog.suites.items()}
    workspace.save()
    if as_json:
        emit(
            {
                "workspace": workspace.root,
                "protocol": workspace.protocol.name,
                "models": models,
                "cases": cases,
            }
        )
    notes.print(f"Made {workspace.root}: {len(models)} models, {sum(cases.values()):,} cases.")
    notes.print(f"Next: worldatlas run -w {shlex.quote(str(folder))}")

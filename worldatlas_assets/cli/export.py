from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from metric_impl.errors import require_known
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, warn, workspace_root
from worldatlas_assets.exchange.export import FORMATS, export_revision
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings.choices import choose_revision
from worldatlas_assets.rankings.notes import not_official


def export(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A new folder. Default: WORKSPACE/exports/TIME.")
    ] = None,
    workspace: options.Workspace = None,
    formats: Annotated[
        list[str] | None, typer.Option("--format", help="upstream, parquet or csv. Repeatable. Default: all.")
    ] = None,
    protocol: options.Revision = None,
    as_json: options.Json = False,
) -> None:
    """Write upstream's report files, Parquet and CSV."""
    require_known("format", formats, FORMATS)
    root = workspace_root(workspace)
    folder = folder or root / "exports" / datetime.now().isoformat("_", "milliseconds").replace(":", "")
    with read_results(root) as connection:
        revision = choose_revision(connection, protocol)
        export_revision(connection, revision.name, folder, formats or FORMATS)
    if as_json:
        emit({"folder": folder, "revision": revision.name, "official": revision.official})
    say(f"Exported {revision.name} to {folder}")
    if not revision.official:
        warn(not_official(revision))

from typing import Annotated

import typer
from rich.filesize import decimal

from metric_impl.errors import CannotRun
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, workspace_root
from worldatlas_assets.planning.guard import admit_writer
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.planning.unused import unused_files
from worldatlas_assets.publishing.building import revising
from worldatlas_assets.workspace.locks import is_held


def clean(
    workspace: options.Workspace = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete it; without this, only count it.")] = False,
    as_json: options.Json = False,
) -> None:
    """Find evidence that the current protocol and videos do not use."""

    root = workspace_root(workspace)
    if delete and any(is_held(root, lock.stem) for lock in root.glob("locks/*.lock") if lock.stem != "ui"):
        raise CannotRun("A run is in progress in this workspace. Clean up once it has ended.")
    with revising(root):
        admit_writer(planner := Planner(root))
        if not planner.cells():
            raise CannotRun("There is no video here, so nothing tells which evidence is in use.")
        sizes = {path: path.stat().st_size for path in unused_files(planner)}
    for path in sizes if delete else ():
        path.unlink()
    if as_json:
        emit({"files": len(sizes), "bytes": sum(sizes.values()), "deleted": delete})
    amount = f"{len(sizes):,} unused files, {decimal(sum(sizes.values()))}"
    say(f"Deleted {amount}." if delete else f"{amount}.{' --delete removes them.' * bool(sizes)}")

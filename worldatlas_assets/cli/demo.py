import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from metric_impl.errors import CannotRun, SettingsError
from worldatlas_assets.cli.app import app
from worldatlas_assets.cli.common import JsonOption, notes, plain
from worldatlas_assets.cli.leaderboard import print_leaderboard
from worldatlas_assets.cli.run import run
from worldatlas_assets.cli.weights import pull_with_progress
from worldatlas_assets.workspace.layout import SETTINGS_FILE


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the demo goes.")] = Path(
        "worldatlas-demo"
    ),
    open_app: Annotated[
        bool, typer.Option("--app/--no-app", help="On a terminal, open the app afterwards.")
    ] = True,
    as_json: JsonOption = False,
) -> None:
    """Draw a small synthetic benchmark, score it with the preview protocol and show the leaderboard."""
    from worldatlas_assets.demo import write_demo
    from worldatlas_assets.workspace.settings import Workspace

    root = folder.expanduser().resolve()
    if not root.exists() or not any(root.iterdir()):
        # The settings come first: they mark the folder as the demo's, should drawing be interrupted.
        Workspace.draft(root, root / "manifest.jsonl", root / "predictions", "preview", synthetic=True).save()
    if not ((root / SETTINGS_FILE).exists() and (workspace := Workspace.open(root)).settings.synthetic):
        raise SettingsError(f"{root} holds other files. Name a new or empty folder for the demo.")
    if not (root / "manifest.jsonl").exists():
        notes.print(plain(f"Drawing synthetic clips in {root}"))
        write_demo(root)
    try:
        pull_with_progress(workspace.protocol.checkpoints())
    except CannotRun as error:
        notes.print(f"{error} Going on without motion_accuracy.", style="yellow")
    run(root)
    print_leaderboard(root, as_json)
    if open_app and not as_json and sys.stdout.isatty():
        app(root)
    notes.print(plain(f"Browse it: worldatlas app -w {shlex.quote(str(folder))}"))

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from metric_impl.errors import CannotRun, SettingsError
from worldatlas_assets.cli import options
from worldatlas_assets.cli.app import app
from worldatlas_assets.cli.common import say, warn
from worldatlas_assets.cli.leaderboard import print_leaderboard
from worldatlas_assets.cli.run import run
from worldatlas_assets.cli.weights import pull_with_progress
from worldatlas_assets.demo import write_demo
from worldatlas_assets.workspace.layout import SETTINGS_FILE
from worldatlas_assets.workspace.settings import Workspace


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the demo goes.")] = Path(
        "worldatlas-demo"
    ),
    protocol: Annotated[
        str | None,
        typer.Option(help="Default: preview. With official, the clips are long enough for all six metrics."),
    ] = None,
    open_app: Annotated[
        bool, typer.Option("--app/--no-app", help="On a terminal, open the app afterwards.")
    ] = True,
    as_json: options.Json = False,
) -> None:
    """Draw a small synthetic benchmark, score it and show its leaderboards."""
    root = folder.expanduser().resolve()
    if not root.exists() or not any(root.iterdir()):
        # The settings come first: they mark the folder as the demo's, should drawing be interrupted.
        inputs = root / "manifest.jsonl", root / "predictions"
        Workspace.draft(root, *inputs, protocol or "preview", synthetic=True, boards=["fair"]).save()
    if not ((root / SETTINGS_FILE).exists() and (workspace := Workspace.open(root)).settings.synthetic):
        raise SettingsError(f"{root} holds other files. Name a new or empty folder for the demo.")
    if protocol and Path(protocol).stem != (drawn := workspace.protocol.name):
        raise SettingsError(
            f"{root} holds the demo of the {drawn} protocol. Name another folder for this one."
        )
    if not (root / "manifest.jsonl").exists():
        say(f"Drawing synthetic clips in {root}")
        write_demo(root, workspace.protocol)
    try:
        pull_with_progress(workspace.protocol.checkpoints())
    except CannotRun as error:
        warn(f"{error} Going on without the metrics that need it.")
    run(root)
    print_leaderboard(root, as_json)
    if open_app and not as_json and sys.stdout.isatty():
        app(root)
    say(f"Browse it: worldatlas app -w {shlex.quote(str(folder))}")

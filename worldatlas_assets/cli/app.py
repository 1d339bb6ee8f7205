import os
import sys
from typing import Annotated

import typer

from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import free_port, workspace_root
from worldatlas_assets.workspace.layout import WORKSPACE_VARIABLE


def app(
    workspace: options.Workspace = None,
    port: options.Port = None,
    headless: Annotated[bool, typer.Option("--headless", help="Do not open a browser.")] = False,
) -> None:
    """Browse leaderboards, pairs and evidence, on 127.0.0.1."""
    environment = {**os.environ, WORKSPACE_VARIABLE: str(workspace_root(workspace))}
    # -P: a user's folder must not shadow our imports.
    command = [sys.executable, "-P", "-m", "worldatlas_app", "--port", str(free_port(port, 8501))]
    if headless or not sys.stdout.isatty():
        command.append("--headless")
    sys.stdout.flush()
    os.execve(sys.executable, command, environment)

"""The `worldatlas` command. Each command imports what is heavy only when it runs."""

import atexit
import gc
import importlib
import io
import logging
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from metric_impl.errors import CannotRun
from metric_impl.host import tune_process
from worldatlas_assets.cli import common

# By help panel. Each is the function, or group, of its name in the module of its name.
COMMANDS = {
    "Score": ["demo", "init", "masks", "status", "run", "score"],
    "Explore": ["leaderboard", "compare", "history", "pairs", "sql", "app", "report", "ui"],
    "Exchange and maintain": [
        "export",
        "import",
        "calibrate",
        "retire",
        "clean",
        "weights",
        "selftest",
        "bench",
    ],
}


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CannotRun, OSError) as error:
            common.notes.print(f"Error: {common.plain(error)}", style="red")
            raise typer.Exit(error.exit_code if isinstance(error, CannotRun) else 1) from error


cli = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@cli.callback()
def options(workspace: common.WorkspaceOption = None) -> None:
    """Scores generated videos on six motion metrics and ranks the models that made them."""
    common.leading_workspace[:] = [workspace] if workspace else []


for panel, names in COMMANDS.items():
    for name in names:
        attribute = {"import": "import_reports"}.get(name, name)
        command = getattr(importlib.import_module(f"{__name__}.{attribute}"), attribute)
        if isinstance(command, typer.Typer):
            cli.add_typer(command, name=name, rich_help_panel=panel)
        else:
            cli.command(name, rich_help_panel=panel)(command)


def main() -> None:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.StreamHandler()
    for package in ("metric_impl", "worldatlas_assets"):
        logging.getLogger(package).addHandler(log)
        logging.getLogger(package).propagate = False
    # Looking for cycles among all that is about to go anyway would take seconds.
    atexit.register(gc.freeze)
    cli(prog_name="worldatlas")

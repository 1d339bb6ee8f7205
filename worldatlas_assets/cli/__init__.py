"""The `worldatlas` command. Only the module of the command that runs is imported."""

import ast
import atexit
import gc
import importlib
import io
import logging
import sys
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from metric_impl.errors import CannotRun
from metric_impl.host import tune_process
from worldatlas_assets.cli import common, options

# By help panel. Each is the function, or group, of its name in the module of its name.
COMMANDS = {
    "Score": ["demo", "init", "masks", "status", "run", "score"],
    "Explore": ["leaderboard", "compare", "history", "pairs", "sql", "app", "report", "ui"],
    "Maintain": ["export", "import", "calibrate", "retire", "clean", "weights", "selftest", "bench"],
}
PANELS = {name: panel for panel, names in COMMANDS.items() for name in names}


def _module(name: str | None) -> str:
    return "import_reports" if name == "import" else str(name)


class Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(PANELS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Enough of it for the list in --help."""
        if cmd_name not in PANELS:
            return None
        source = ast.parse(Path(__file__).with_name(f"{_module(cmd_name)}.py").read_bytes())
        own = (
            node
            for node in source.body
            if isinstance(node, ast.FunctionDef) and node.name == _module(cmd_name)
        )
        return TyperCommand(
            cmd_name, help=ast.get_docstring(next(own, source)), rich_help_panel=PANELS[cmd_name]
        )

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        self.commands = dict.fromkeys(PANELS, self)  # For the suggestions after a misspelt name.
        name, _, rest = super().resolve_command(ctx, args)
        command = getattr(importlib.import_module(f"{__name__}.{_module(name)}"), _module(name))
        if not isinstance(command, typer.Typer):
            function, command = command, typer.Typer(add_completion=False)
            command.command(name)(function)
        return name, typer.main.get_command(command), rest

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
def before_command(workspace: options.Workspace = None) -> None:
    """Scores generated videos on six motion metrics and ranks the models that made them."""
    common.leading_workspace[:] = [workspace] if workspace else []


def main() -> None:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.StreamHandler()
    for package in ("metric_impl", "worldatlas_assets"):
        logging.getLogger(package).addHandler(log)
        logging.getLogger(package).propagate = False
    # Looking for cycles among all that is about to go anyway would take seconds.
    # Triton, which transformers imports, would report what is left as a page of leaks.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    cli(prog_name="worldatlas")

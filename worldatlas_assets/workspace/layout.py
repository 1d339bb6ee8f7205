"""Finding a workspace. Quick to import: every command needs it."""

import os
from pathlib import Path

from metric_impl.errors import SettingsError

SETTINGS_FILE = "worldatlas.toml"
DATABASE_FILE = "results.duckdb"
AUDIT_FILE = "pairs_manifest.json"
OWN_FOLDERS = ("store", "cache", "locks", "dagster", "kept", "exports")
WORKSPACE_VARIABLE = "WORLDATLAS_WORKSPACE"


def find_workspace(named: Path | None = None) -> Path:
    """The named folder, else $WORLDATLAS_WORKSPACE, else the nearest workspace at or above here."""
    named = named or (Path(variable) if (variable := os.environ.get(WORKSPACE_VARIABLE)) else None)
    candidates = [named.expanduser().resolve()] if named else [Path.cwd(), *Path.cwd().parents]
    for folder in candidates:
        if (folder / SETTINGS_FILE).is_file():
            return folder
    raise SettingsError(
        f"{candidates[0]} is not a workspace: it has no {SETTINGS_FILE}. "
        "Name one with -w DIR, or make one with `worldatlas init` or `worldatlas demo`."
    )


def portable(path: Path | str, root: Path) -> str:
    """Relative for what lies inside the workspace, so that the workspace can be moved."""
    return os.fspath(path).removeprefix(f"{root}{os.sep}")

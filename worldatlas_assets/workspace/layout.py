"""Finding a workspace. Quick to import: every command needs it."""

import os
from pathlib import Path

from metric_impl.errors import SettingsError

SETTINGS_FILE = "worldatlas.toml"
DATABASE_FILE = "results.duckdb"
AUDIT_FILE = "pairs_manifest.json"
MANIFEST_FILE = "manifest.csv"
PRIVATE_FOLDERS = ("store", "cache", "locks", "dagster", "kept")
"""We write, replace and delete in these without asking."""
OWN_FOLDERS = (*PRIVATE_FOLDERS, "masks", "exports", "reports")
OWN_MARKS = {SETTINGS_FILE, "worldatlas_export.json", "worldatlas_report.json"}
"""The files by which a workspace, an export and a report are known, wherever they were put."""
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


def foreign_files(root: Path) -> list[str]:
    """What a new workspace here would write over. A store whose settings were lost is ours to take up."""
    if any((root / "store" / name).exists() for name in ("format.json", "revisions", "evidence")):
        return []
    paths = (root / name for name in (*PRIVATE_FOLDERS, DATABASE_FILE))
    ours = {"hashes.json", "pace.json", "readings.json"}  # `status` leaves these before there is a store.
    return [
        path.name
        for path in paths
        if os.path.lexists(path) and (not path.is_dir() or {each.name for each in path.iterdir()} - ours)
    ]


def portable(path: Path | str, root: Path) -> str:
    """Relative for what lies inside the workspace, so that the workspace can be moved."""
    text = os.fspath(path)
    return "." if text == os.fspath(root) else text.removeprefix(f"{root}{os.sep}")

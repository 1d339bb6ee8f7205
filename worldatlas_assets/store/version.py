"""The store's format."""

import json
from contextlib import suppress
from pathlib import Path

from metric_impl.files import write_json
from worldatlas_assets.store import FORMAT_VERSION
from worldatlas_assets.workspace.layout import DATABASE_FILE


def stored_format(root: Path) -> int | None:
    """None where nothing is stored yet."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return int(json.loads((root / "store" / "format.json").read_bytes())["format"])
    return 1 if (root / "store").is_dir() or (root / DATABASE_FILE).exists() else None


def mark_format(root: Path) -> None:
    write_json(root / "store" / "format.json", {"format": FORMAT_VERSION})

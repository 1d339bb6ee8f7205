"""The store's format, which is checked before anything in it is read."""

import json
from contextlib import suppress
from pathlib import Path

from metric_impl.errors import CannotRun
from metric_impl.files import write_json
from worldatlas_assets.store import FORMAT_VERSION
from worldatlas_assets.workspace.layout import DATABASE_FILE
from worldatlas_assets.workspace.locks import holding


def upgrade_store(root: Path) -> None:
    """Migrates an earlier format, and refuses a later one."""
    marker = root / "store" / "format.json"
    if (marker.parent.is_dir() or (root / DATABASE_FILE).exists()) and _format(marker) != FORMAT_VERSION:
        with holding(root, "upgrade", "upgrading the store"):
            if (found := _format(marker)) > FORMAT_VERSION:
                raise CannotRun(
                    f"{marker.parent} has format {found}, from a newer WorldAtlas. Upgrade to open it."
                )
            if found < FORMAT_VERSION:
                from worldatlas_assets.store.migration import Migration

                Migration(root).run()
                write_json(marker, {"format": FORMAT_VERSION})


def create_store(root: Path) -> None:
    upgrade_store(root)
    if not (root / "store").exists():
        write_json(root / "store" / "format.json", {"format": FORMAT_VERSION})


def _format(marker: Path) -> int:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return int(json.loads(marker.read_bytes())["format"])
    return 1

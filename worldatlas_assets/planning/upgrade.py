"""Brings a workspace to today's format before anything in it is read. It runs no network."""

from pathlib import Path

from metric_impl.errors import CannotRun
from worldatlas_assets.store import FORMAT_VERSION
from worldatlas_assets.store.records import mark_format, stored_format
from worldatlas_assets.workspace.locks import holding
from worldatlas_assets.workspace.settings import Workspace


def open_workspace(root: Path) -> Workspace:
    """One that has videos gets a manifest, if it has none."""
    upgrade_store(root)
    if (workspace := Workspace.open(root)).settings.predictions and not workspace.settings.manifest:
        from worldatlas_assets.starting import supply_manifest

        create_store(root)
        with holding(root, "upgrade", "writing its manifest"):
            supply_manifest(Workspace.open(root))
        return Workspace.open(root)
    return workspace


def upgrade_store(root: Path) -> None:
    """Migrates an earlier format, and refuses a later one."""
    if stored_format(root) not in (None, FORMAT_VERSION):
        with holding(root, "upgrade", "upgrading the store"):
            if (found := stored_format(root) or 1) > FORMAT_VERSION:
                raise CannotRun(
                    f"{root / 'store'} has format {found}, from a newer WorldAtlas. Upgrade to open it."
                )
            if found < FORMAT_VERSION:
                from worldatlas_assets.planning.migration import migrate

                migrate(root, found)
                mark_format(root)


def create_store(root: Path) -> None:
    upgrade_store(root)
    if stored_format(root) is None:
        mark_format(root)

"""Builds `results.duckdb` and the pairs' audit file from the store alone, and swaps them in whole."""

import json
import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from metric_impl.errors import CannotRun
from metric_impl.files import TEMPORARY_NAMES, fingerprint, replacing, sha256, temporary_name, write_json
from metric_impl.protocol import read_toml
from worldatlas_assets.planning.upgrade import create_store
from worldatlas_assets.publishing import schema, tables, user_tables
from worldatlas_assets.store import FORMAT_VERSION
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.records import StoredRecord
from worldatlas_assets.store.recovery import recover
from worldatlas_assets.store.revisions import Revision, RevisionStore
from worldatlas_assets.workspace.layout import AUDIT_FILE, DATABASE_FILE, SETTINGS_FILE
from worldatlas_assets.workspace.locks import holding

AUDIT_FORMAT = 1
# Older DuckDB clients can read this storage version, at no cost in size.
BUILD: dict[str, Any] = {
    "storage_compatibility_version": "v1.0.0",
    "autoinstall_known_extensions": False,
    "memory_limit": "1GB",
}

log = logging.getLogger(__name__)


class Published(StoredRecord):
    contents: str
    sha256: str
    layout: str = ""


@contextmanager
def revising(root: Path, retired: Collection[str] = ()) -> Iterator[RevisionStore]:
    """The history, whole and locked against other publishers."""
    create_store(root)
    with holding(root, "publish", "publishing"):
        recover(root, retired)
        yield RevisionStore(root)


@contextmanager
def publishing(root: Path, retired: Collection[str] = ()) -> Iterator[RevisionStore]:
    """As `revising`, and afterwards the database shows what the block has saved."""
    with revising(root, retired) as revisions:
        yield revisions
        if not (build := Build(root)).is_done():
            try:
                build.run()
            except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
                raise CannotRun(f"Cannot write {build.database}, which stays as it was: {error}") from error


class Build:
    def __init__(self, root: Path) -> None:
        self.root, self.database, self.record = root, root / DATABASE_FILE, root / "store" / "published.json"
        self.parts, self.revisions = PartStore(root), RevisionStore(root).all()
        self.current = next((revision for revision in self.revisions if not revision.imported), None)
        self.last = Published.load(self.record)
        self.synthetic = read_toml(root / SETTINGS_FILE).get("synthetic") is True
        lost = {
            part for revision in self.revisions for _, part in revision.parts() if not self.parts.intact(part)
        }
        for cell in (cell for revision in self.revisions for cell in revision.cells if cell.part in lost):
            cell.part, cell.why = None, "its stored scores are damaged"
        self.contents = fingerprint(
            tables.LAYOUT, self.synthetic, tables.digests(self.revisions), sorted(lost)
        )

    def is_done(self) -> bool:
        audited = self.current is None or (self.root / AUDIT_FILE).exists()
        done = bool(self.last and self.last.contents == self.contents and audited and self._is_untouched())
        self.parts.hashes.save()
        return done

    def run(self) -> None:
        for leftover in self.root.glob(TEMPORARY_NAMES):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        # DuckDB cannot write below a path with a question mark: it takes the rest for a URL's query.
        place = None if "?" in str(self.root) else self.root
        with TemporaryDirectory(prefix=temporary_name(), dir=place) as scratch:
            must_keep = self._write(built := Path(scratch, "built.duckdb"))
            digest = sha256(built)
            with replacing(self.database) as temporary:
                shutil.move(built, temporary)
                if must_keep:
                    user_tables.set_aside(self.database)
                user_tables.write_ahead_log(self.database).unlink(missing_ok=True)
        if self.current:
            _write_audit(self.root / AUDIT_FILE, self.current)
        Published(contents=self.contents, sha256=digest, layout=tables.LAYOUT).save(self.record)

    def _write(self, path: Path) -> bool:
        """Returns whether the old database may hold something that the new one lacks."""
        # Starting from the last file, the history costs a copy and no more.
        if reusable := bool(self.last and self.last.layout == tables.LAYOUT and self._is_untouched()):
            shutil.copyfile(self.database, path)
        with closing(duckdb.connect(path, config=BUILD)) as connection:
            connection.execute("SET enable_progress_bar = false; BEGIN")
            if not reusable:
                schema.create(connection, tables.SQL)
            tables.fill(connection, self.parts, self.revisions, self.synthetic)
            connection.execute("COMMIT")
            must_keep = self.database.exists() and not self._is_disposable()
            if self.database.exists() and (must_keep or not reusable):
                try:
                    user_tables.carry_over(self.database, connection, path.with_name("old.duckdb"))
                except (duckdb.Error, ValueError) as error:
                    log.warning("Could not copy your own tables from the old %s: %s", DATABASE_FILE, error)
                    must_keep = True
            # Closing would swallow an error, such as a full disk.
            connection.execute("CHECKPOINT")
        return must_keep

    def _is_untouched(self) -> bool:
        """Whether the database is still exactly the file that was last published."""
        if not self.last or not self.database.exists() or user_tables.write_ahead_log(self.database).exists():
            return False
        return self.parts.hashes.sha256(self.database) == self.last.sha256

    def _is_disposable(self) -> bool:
        ours = self.last is not None and self.last.format == FORMAT_VERSION
        return ours and self._is_untouched() and user_tables.is_readable(self.database)


def _write_audit(path: Path, revision: Revision) -> None:
    audit = {
        "format": AUDIT_FORMAT,
        "revision": revision.revision,
        "official": revision.unofficial_because is None,
        "unofficial_because": revision.unofficial_because,
        "selection": "The widest gaps between verified videos, per suite and metric.",
        "examples": revision.pairs,
    }
    ours = not path.exists()
    with suppress(OSError, ValueError, TypeError):
        ours = set(json.loads(path.read_bytes())) == set(audit)
    if ours:
        write_json(path, audit, indent=1)
    else:
        log.warning(
            "%s is not one that WorldAtlas wrote, so it stays. Move it to get the pairs' audit.", path
        )

"""Restores revisions and parts that the store has lost, from their copy in the database."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import duckdb

from metric_impl.errors import CannotRun
from worldatlas_assets.store import FORMAT_VERSION, format_2, rows
from worldatlas_assets.store.connection import connect
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.revisions import Revision, RevisionStore


def recover(root: Path, retired: Collection[str] = ()) -> None:
    """Call it under the publishing lock. A database that cannot be read is kept when it is replaced."""
    parts, revisions = PartStore(root), RevisionStore(root)
    with suppress(CannotRun, duckdb.Error), connect(root) as connection:
        for name, record in connection.execute("SELECT revision, record FROM stored_revisions").fetchall():
            if name not in retired and not revisions.path(name).exists():
                revisions.save(Revision.model_validate_json(record))
        for revision in revisions.all():
            lost = {part: kind for kind, part in revision.parts() if not parts.intact(part)}
            renamed = {}
            for part, kind in lost.items():
                found = connection.sql(f"FROM {kind} WHERE part = ? ORDER BY rowid", params=[part])
                if table := found.to_arrow_table():
                    renamed[part] = parts.put(rows.conformed(table, rows.SCHEMAS[kind]))
            # Another version of pyarrow writes the same rows as other bytes.
            if any(old != new for old, new in renamed.items()):
                revision.repoint(renamed)
                revisions.save(revision)
    # One of an earlier format may have come back from the database just now.
    for revision in (each for each in revisions.all() if each.format < FORMAT_VERSION):
        format_2.upgrade(parts, revision)
        revisions.save(revision)
    parts.hashes.save()

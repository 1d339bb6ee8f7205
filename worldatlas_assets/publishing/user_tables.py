"""Saves what users wrote into `results.duckdb` from being lost when it is replaced."""

import logging
import os
import shutil
import time
import uuid
from contextlib import closing
from pathlib import Path

import duckdb

from worldatlas_assets.store.connection import quoted

OBJECTS = """
    SELECT kind, schema_name, name FROM (
        SELECT 'VIEW' AS kind, database_name, schema_name, view_name AS name, internal FROM duckdb_views()
        UNION ALL SELECT 'TABLE', database_name, schema_name, table_name, internal FROM duckdb_tables()
        UNION ALL SELECT if(function_type = 'macro', 'MACRO', 'MACRO TABLE'),
            database_name, schema_name, function_name, internal FROM duckdb_functions()
    ) WHERE database_name = current_database() AND NOT internal"""

log = logging.getLogger(__name__)


def write_ahead_log(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


def is_readable(database: Path) -> bool:
    """False for a damaged file, and for one that somebody has open for writing."""
    try:
        with duckdb.connect() as connection:
            connection.execute(f"ATTACH {quoted(database)} AS old (READ_ONLY)")
    except duckdb.Error:
        return False
    return True


def carry_over(old: Path, connection: duckdb.DuckDBPyConnection, copy: Path) -> None:
    """Copies all in `old` that the new database has no namesake of."""
    ours = {(schema, name) for _, schema, name in connection.execute(OBJECTS).fetchall()}
    # A copy, since its owner may have the original locked.
    shutil.copyfile(old, copy)
    if write_ahead_log(old).exists():
        shutil.copyfile(write_ahead_log(old), write_ahead_log(copy))
        if not is_readable(copy):  # The log of a session on a file that was replaced earlier.
            write_ahead_log(copy).unlink()
    with closing(duckdb.connect(copy, config={"autoinstall_known_extensions": False})) as theirs:
        for kind, schema, name in theirs.execute(OBJECTS).fetchall():
            if (schema, name) in ours:
                theirs.execute(f'DROP {kind} "{name}"')
    [(target,)] = connection.execute("SELECT current_database()").fetchall()
    connection.execute(f"ATTACH {quoted(copy)} AS old (READ_ONLY)")
    try:
        connection.execute(f'COPY FROM DATABASE old TO "{target}"')
    finally:
        connection.execute("DETACH old")


def set_aside(old: Path) -> None:
    """Keeps the very file, so that a session which has it open goes on writing to something that lasts."""
    kept = old.parent / "kept" / f"results-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}.duckdb"
    kept.parent.mkdir(exist_ok=True)
    try:
        os.link(old, kept)
    except OSError:  # Some file systems have no hard links.
        shutil.copyfile(old, kept)
    if write_ahead_log(old).exists():
        write_ahead_log(old).replace(write_ahead_log(kept))
    log.warning(
        "%s was changed, damaged, open for writing or of an earlier format. The old file is kept as %s.",
        old.name,
        kept,
    )

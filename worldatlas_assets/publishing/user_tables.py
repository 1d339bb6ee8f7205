"""Saves what users wrote into `results.duckdb` from being lost when it is replaced."""

import logging
import os
import shutil
import time
import uuid
from contextlib import closing
from itertools import count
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
# What formats 1 and 2 each added. Later ones list theirs in the table workspace.
EARLIER_RELATIONS = (
    "workspace protocols metrics cells history_cells history_rows score_history scores cases videos pairs "
    "rankings matchups leaderboard leaderboard_history leaderboard_common leaderboard_by_style "
    "leaderboard_by_category head_to_head rank_changes score_changes",
    "frame_value_history frame_values stored_revisions case_rows case_history video_parts video_rows "
    "video_history pair_history",
)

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
    """Copies all in `old` that we did not make. What bears the name of something new of ours is renamed."""
    taken = {(schema, name) for _, schema, name in connection.execute(OBJECTS).fetchall()}
    # A copy, since its owner may have the original locked.
    shutil.copyfile(old, copy)
    if write_ahead_log(old).exists():
        shutil.copyfile(write_ahead_log(old), write_ahead_log(copy))
        if not is_readable(copy):  # The log of a session on a file that was replaced earlier.
            write_ahead_log(copy).unlink()
    with closing(duckdb.connect(copy, config={"autoinstall_known_extensions": False})) as theirs:
        ours, objects = _made_by_us(theirs), theirs.execute(OBJECTS).fetchall()
        for kind, schema, name in (each for each in objects if each[0] in ("TABLE", "VIEW")):
            if schema == "main" and name in ours:
                theirs.execute(f'DROP {kind} "{name}"')
            elif (schema, name.lower()) in taken:
                names = (f"my_{name}{'_' * n}" for n in count())
                new = next(
                    each for each in names if all(each.lower() != other.lower() for *_, other in objects)
                )
                theirs.execute(f'ALTER {kind} "{name}" RENAME TO "{new}"')
                log.warning("WorldAtlas needs the name %s now, so yours is called %s.", name, new)
    [(target,)] = connection.execute("SELECT current_database()").fetchall()
    connection.execute(f"ATTACH {quoted(copy)} AS old (READ_ONLY)")
    try:
        connection.execute(f'COPY FROM DATABASE old TO "{target}"')
    finally:
        connection.execute("DETACH old")


def _made_by_us(database: duckdb.DuckDBPyConnection) -> list[str]:
    [about] = database.sql("FROM workspace").to_arrow_table().to_pylist()
    return about.get("relations") or " ".join(EARLIER_RELATIONS[: about["format_version"]]).split()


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

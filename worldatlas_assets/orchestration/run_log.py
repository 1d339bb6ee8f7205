"""Keeps Dagster's event log open while this process runs many small jobs.

A run makes some 600 queries. For each, Dagster's SQLite storage builds an engine, connects and syncs.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import dagster as dg
import sqlalchemy as sql
from dagster._core.storage.event_log.sqlite import sqlite_event_log as stock
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS

from metric_impl.files import write_file

INDEX = stock.INDEX_SHARD_NAME


class RunLog:
    """The log has a file for each run, and an index. They get the same rows as ever, and as soon."""

    def __init__(self, instance: dg.DagsterInstance) -> None:
        storage = instance.event_log_storage
        # Somebody's own settings may keep the log elsewhere.
        self._storage = storage if isinstance(storage, stock.SqliteEventLogStorage) else None
        self._open: dict[str, sql.Connection] = {}
        self._blank = b""
        if self._storage:
            self._connect_anew = self._storage._connect
            # A run asks these a hundred times, and its partitions are registered before it starts.
            known = {name: cache(getattr(storage, name)) for name in ("has_table", "has_dynamic_partition")}
            vars(storage).update(known, _connect=self._connect)

    @contextmanager
    def holding(self, shard: str = INDEX) -> Iterator[None]:
        """`shard` is the id of a run that is about to be made, so no other process knows of its file."""
        if not (storage := self._storage):
            yield
            return
        path = Path(storage.path_for_shard(shard))
        if self._blank:
            write_file(path, self._blank)
        elif shard != INDEX:
            with self._connect_anew(shard):  # Makes the tables, which is slow, so later runs get a copy.
                pass
            self._blank = path.read_bytes()
        options = {"timeout": SQLITE_BUSY_TIMEOUT_SECONDS, "check_same_thread": False}
        url = storage.conn_string_for_shard(shard)
        with sql.create_engine(url, poolclass=sql.NullPool, connect_args=options).connect() as connection:
            with connection.begin():  # A power cut may then cost the last events, but damages nothing.
                connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
            self._open[shard] = connection
            try:
                yield
            finally:
                with storage._db_lock:
                    del self._open[shard]

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sql.Connection]:
        assert self._storage
        with self._storage._db_lock:
            if held := self._open.get(shard):
                with held.begin():
                    yield held
                if shard != INDEX:  # The UI follows a run by this file, and SQLite wrote to one beside it.
                    os.utime(self._storage.path_for_shard(shard))
                return
        with self._connect_anew(shard) as connection:
            yield connection

"""Locks that the operating system frees when their process dies, however it dies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)


def lock_file(root: Path, name: str) -> FileLock:
    return FileLock(root / "locks" / f"{name}.lock", thread_local=False)


@contextmanager
def holding(root: Path, name: str, purpose: str) -> Iterator[None]:
    lock = lock_file(root, name)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        log.warning("Waiting for another run in this workspace that is %s.", purpose)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_held(root: Path, name: str) -> bool:
    try:
        with lock_file(root, name).acquire(blocking=False):
            return False
    except Timeout:
        return True

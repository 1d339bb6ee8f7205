"""Atomic writes and content hashes."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

TEMPORARY_SUFFIX = ".partial"
TEMPORARY_NAMES = f".{'[0-9a-f]' * 32}{TEMPORARY_SUFFIX}*"
"""A glob for what `replacing` leaves behind when it is killed, and for no other program's files."""
# A write within one tick of the file system's clock leaves the timestamps as they were.
CLOCK_TICK_NS = 2_000_000_000


def temporary_name() -> str:
    return f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path that becomes `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(temporary_name())
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    write_file(path, json.dumps(value, indent=indent))


def as_json(value: object) -> Any:
    """As it reads back from JSON. Arrays become lists, and numbers that are not finite None."""
    from pydantic_core import from_json, to_json

    return from_json(to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist()))


def fingerprint(*deciders: object) -> str:
    """A short name for JSON values, the same in every process."""
    return hashlib.sha256(json.dumps(deciders, sort_keys=True).encode()).hexdigest()[:32]


def sha256(path: Path | str) -> str:
    with open(path, "rb") as file:  # noqa: PTH123 (strings are several times quicker in bulk)
        return hashlib.file_digest(file, "sha256").hexdigest()


def signature(stat: os.stat_result) -> str:
    """Changes with any write: tools can restore size and mtime, but not ctime."""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_ino}"


class HashCache:
    """File hashes, remembered for as long as a file is untouched."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known: dict[str, list[str]] = {}
        self._changed, self._saved_at = False, time.monotonic()
        with suppress(OSError, ValueError):
            self._known = json.loads(path.read_bytes())

    def sha256(self, file: Path | str) -> str:
        return self.recall(file, sha256)

    def recall(self, file: Path | str, compute: Callable[[str], str], kind: str = "") -> str:
        """Another `kind` of fact than the hash is kept apart from it."""
        name = os.fspath(file)
        stat = os.stat(name)  # noqa: PTH116
        known = self._known.get(kind + name)
        if known and known[0] == signature(stat):
            return known[1]
        settled = time.time_ns() - stat.st_ctime_ns > CLOCK_TICK_NS
        digest = compute(name)
        if settled:
            self._known[kind + name] = [signature(stat), digest]
            self._changed = True
        return digest

    def save(self, at_most_every: float = 0) -> None:
        # It only saves time, so a read-only or full disk must not stop the caller.
        if self._changed and time.monotonic() - self._saved_at >= at_most_every:
            with suppress(OSError):
                write_json(self._path, self._known)
            self._changed, self._saved_at = False, time.monotonic()

"""Finds the modules that declare passes and metrics: ours, installed ones, and a workspace's own files."""

import hashlib
import importlib
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

from metric_impl import metrics, passes
from metric_impl.errors import SettingsError
from metric_impl.files import fingerprint, sha256

ENTRY_POINT_GROUP = "worldatlas.plugins"


class PluginFile(NamedTuple):
    """It carries its source, so that every worker runs the very code that the fingerprint names."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(str(path), path.read_bytes())
        except OSError as error:
            raise SettingsError(f"Cannot read the plug-in {path}: {error.strerror}.") from error


class Declarations(NamedTuple):
    origin: str
    module: object
    code: str | None
    """A hash of a plug-in's source. Our own code has version numbers instead."""
    named: bool = False
    """Whether the user named it for this protocol."""


def find(files: tuple[PluginFile, ...]) -> Iterator[Declarations]:
    for package in (passes, metrics):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            yield Declarations(found.name, importlib.import_module(found.name), None)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        with _blaming(entry.value):
            declared = entry.load()
        yield Declarations(entry.value, declared, _installed_code(entry.module))
    for file in files:
        code = hashlib.sha256(file.source).hexdigest()
        # Dataclasses and pydantic look a class's module up by name.
        module = sys.modules[f"worldatlas_plugin_{code}"] = ModuleType(f"worldatlas_plugin_{code}")
        module.__file__ = file.path
        with _blaming(file.path):
            exec(compile(file.source, file.path, "exec", dont_inherit=True), vars(module))
        yield Declarations(file.path, module, code, named=True)


def _installed_code(name: str) -> str:
    """Of the whole package, whose other modules the entry point may use."""
    top = sys.modules[name.partition(".")[0]]
    sources = [path for folder in getattr(top, "__path__", ()) for path in sorted(Path(folder).rglob("*.py"))]
    return fingerprint(*map(sha256, sources or [Path(str(top.__file__))]))


@contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # It is the user's code, so anything may go wrong.
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == origin
        ]
        place = f"{origin}, line {lines[-1]}" if lines else origin
        raise SettingsError(f"Cannot load the plug-in {place}: {type(error).__name__}: {error}") from error

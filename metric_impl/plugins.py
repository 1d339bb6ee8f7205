"""Finds the modules that declare passes and metrics: ours, installed ones, and a workspace's own files."""

import ast
import hashlib
import importlib
import pkgutil
import sys
import traceback
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

from metric_impl import metrics, passes
from metric_impl.errors import SettingsError
from metric_impl.files import fingerprint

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
    """A hash of a plug-in's source, without its calibrations. Our own code has version numbers instead."""
    named: bool = False
    """Whether the user named it for this protocol."""


def find(files: tuple[PluginFile, ...]) -> Iterator[Declarations]:
    for package in (passes, metrics):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            yield Declarations(found.name, importlib.import_module(found.name), None)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        with _blaming(entry.value):
            declared = entry.load()
        code = fingerprint(*map(code_hash, installed_sources(entry.module)))
        yield Declarations(entry.value, declared, code)
    for file in files:
        # Dataclasses and pydantic look a class's module up by name.
        name = f"worldatlas_plugin_{hashlib.sha256(file.source).hexdigest()}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = file.path
        with _blaming(file.path):
            exec(compile(file.source, file.path, "exec", dont_inherit=True), vars(module))
        yield Declarations(file.path, module, code_hash(file.source), named=True)


def installed_sources(name: str) -> list[bytes]:
    """Of the whole package, whose other modules the entry point may use."""
    top = sys.modules[name.partition(".")[0]]
    paths = [path for folder in getattr(top, "__path__", ()) for path in sorted(Path(folder).rglob("*.py"))]
    return [path.read_bytes() for path in paths or [Path(str(top.__file__))]]


def code_hash(source: bytes) -> str:
    """It passes over the value of each `Metric(calibration=...)`, which decides no evidence."""
    text = source.removeprefix(BOM_UTF8)
    starts, spans = [0, 0, *accumulate(map(len, text.splitlines(keepends=True)))], []
    with suppress(SyntaxError):  # A package may hold files that are never imported.
        for node in _calibrations(list(ast.walk(ast.parse(text)))):
            spans.append(
                (
                    starts[node.lineno] + node.col_offset,
                    starts[node.end_lineno or 0] + (node.end_col_offset or 0),
                )
            )
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return hashlib.sha256(text).hexdigest()


def _calibrations(nodes: list[ast.AST]) -> list[ast.expr]:
    """With the values of the names that serve as nothing else."""
    calls = (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func).split(".")[-1] == "Metric")
    values = [keyword.value for call in calls for keyword in call.keywords if keyword.arg == "calibration"]
    read = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    names = {n.id for n in read} - {n.id for n in read if n not in values}
    assigned = (n for n in nodes if isinstance(n, ast.Assign))
    return values + [n.value for n in assigned if set(map(ast.unparse, n.targets)) <= names]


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

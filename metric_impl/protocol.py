"""Protocols: which metrics run, with which parameters and calibration."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from metric_impl.calibration import Calibration
from metric_impl.errors import SettingsError, explain, require_known, unknown
from metric_impl.parameters import Parameters
from metric_impl.passes.base import P, Stage
from metric_impl.plugins import PluginFile
from metric_impl.registry import Registry, load_registry

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "protocols").glob("*.toml"))}
PLUGIN_DIMENSION = "plugins"
ENTRY_KEYS = ("dimension", *(f"calibration.{name}" for name in Calibration.model_fields))


class MetricEntry(Parameters):
    dimension: str
    calibration: Calibration


@dataclass(frozen=True)
class Protocol:
    name: str
    plugins: tuple[PluginFile, ...]
    stage_values: Mapping[str, dict[str, Any]]
    """Plain values, since a worker knows a plug-in's classes only once it has loaded the plug-in."""
    suites: Mapping[str, list[str]]
    metrics: Mapping[str, MetricEntry]
    headline: tuple[str, ...]
    """The metrics behind the overall score. The others have boards of their own."""

    @property
    def registry(self) -> Registry:
        return load_registry(self.plugins)

    def of(self, stage: Stage[P]) -> P:
        return type(stage.parameters).model_validate(self.stage_values[stage.name])

    def metrics_of(self, suite: str) -> list[str]:
        listed = self.suites.get(suite, self.metrics)
        return [name for name in self.metrics if name in listed or (listed and name not in self.headline)]

    def select(self, names: Iterable[str]) -> list[str]:
        """The named metrics, aliases resolved; all of them if none is named."""
        chosen = list(dict.fromkeys(self.registry.metric(name).name for name in names))
        for metric in chosen:
            if metric not in self.metrics:
                board = self.registry.metrics[metric].dimension
                raise SettingsError(
                    f"The {self.name} protocol has no {metric}, only {', '.join(self.metrics)}. "
                    + (f'boards = ["{board}"] adds it.' if board else "The official protocol has all six.")
                )
        return chosen or list(self.metrics)

    def checkpoints(self, stages: Iterable[str] | None = None) -> list[str]:
        """Those behind some stages; by default, behind all the protocol's metrics."""
        stages = self.registry.stages_of(self.metrics) if stages is None else stages
        behind = (each for stage in stages for each in self.registry.behind(stage))
        names = (name for each in behind if each.network for name in each.network.checkpoints(self.of(each)))
        return list(dict.fromkeys(names))

    def parameters(self, metrics: Iterable[str] | None = None) -> dict[str, Any]:
        """Every value that bears on some metrics, by default all, under the dotted key that overrides it."""
        entries = {name: self.metrics[name].model_dump() for name in metrics or self.metrics}
        behind = (each for stage in self.registry.stages_of(entries) for each in self.registry.behind(stage))
        stages = {each.name: self.of(each).model_dump(mode="json") for each in behind}
        return flatten({**stages, "suites": self.suites, "metrics": list(self.headline)}) | flatten(entries)


def load_protocol(
    name: str = "official",
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[str | os.PathLike[str]] = (),
) -> Protocol:
    """`name` is a shipped protocol's, or the path of a TOML file."""
    files = tuple(dict.fromkeys(PluginFile.read(Path(plugin).resolve()) for plugin in plugins))
    registry = load_registry(files)
    values = _defaults(registry)
    known = {*values, "metrics", "boards", *(f"{m}.{key}" for m in registry.metrics for key in ENTRY_KEYS)}
    written = _read(name)
    tables = (table for table, _, rest in (key.partition(".") for key in written) if rest in ENTRY_KEYS)
    values["metrics"] = [table for table in dict.fromkeys(tables) if table in registry.metrics]
    for key, value in (*written.items(), *flatten(overrides or {}).items()):
        table, dot, rest = key.partition(".")
        key = registry.aliases.get(table, table) + dot + rest
        if key not in known and not (table == "suites" and rest):
            raise unknown("parameter", key, known)
        values[key] = value
    return _build(Path(name).stem, files, values)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` as typed on a command line: a TOML value, or else a bare word."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise SettingsError(f"Expected KEY=VALUE, such as flow.max_side=960; got {assignment!r}.")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = text
    return overrides


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"Cannot read {path}: {error}") from error


def flatten(tree: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        below = flatten(value) if isinstance(value, Mapping) else {"": value}
        for rest, leaf in below.items():
            dotted = f"{key}.{rest}" if rest else str(key)
            if dotted in flat:
                raise SettingsError(f"{dotted} is set twice. Keep one.")
            flat[dotted] = leaf
    return flat


def _read(name: str) -> dict[str, Any]:
    if name not in SHIPPED and not name.endswith(".toml"):
        raise unknown("protocol", name, SHIPPED)
    values = flatten(read_toml(SHIPPED.get(name, Path(name))))
    base = values.pop("extends", None)
    if base is not None and str(base) not in SHIPPED:
        raise unknown("protocol to extend", str(base), SHIPPED)
    return {**_read(base), **values} if base else values


def _defaults(registry: Registry) -> dict[str, Any]:
    entries = {
        metric.name: {
            "dimension": metric.dimension or PLUGIN_DIMENSION,
            "calibration": metric.calibration.model_dump() if metric.calibration else {},
        }
        for metric in registry.metrics.values()
    }
    return flatten({s.name: s.parameters.model_dump() for s in registry.stages.values()}) | flatten(entries)


def _build(name: str, plugins: tuple[PluginFile, ...], values: Mapping[str, Any]) -> Protocol:
    registry = load_registry(plugins)
    tree: dict[str, Any] = {"suites": {}, "boards": []}
    for key, value in values.items():
        *tables, leaf = key.split(".", 1 if key.startswith("suites.") else -1)
        node = tree
        for table in tables:
            node = node.setdefault(table, {})
        if key in ("metrics", "boards") or tables == ["suites"]:
            if not isinstance(value, list):
                raise SettingsError(f'{key} must be a list of names, such as ["{value}"].')
            value = [str(each) if key == "boards" else registry.metric(str(each)).name for each in value]
        node[leaf] = value
    headline = tuple(dict.fromkeys(tree["metrics"]))
    if not headline:
        raise SettingsError('metrics must list at least one, such as ["motion_magnitude"].')

    # A stage and a metric may share a name, and so a table.
    written = {
        m: {k: tree[m].pop(k) for k in MetricEntry.model_fields if k in tree[m]} for m in registry.metrics
    }
    boards = {str(entry["dimension"]) for entry in written.values() if "calibration" in entry}
    require_known("board", tree["boards"], boards)
    beside = [
        m for m, entry in written.items() if entry["dimension"] in tree["boards"] or m in registry.named
    ]
    metrics = {m: _validated(m, MetricEntry, written[m]) for m in headline}
    metrics |= {m: _validated(m, MetricEntry, written[m]) for m in beside if "calibration" in written[m]}
    stage_values = {stage: tree.get(stage, {}) for stage in registry.stages}
    for stage in registry.stages.values():
        _validated(stage.name, type(stage.parameters), stage_values[stage.name])
    return Protocol(name, plugins, stage_values, tree["suites"], metrics, headline)


def _validated(table: str, kind: type[P], values: Mapping[str, Any]) -> P:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise SettingsError(f"Bad parameter: {table}.{explain(error)}") from error

"""Protocols: which metrics run, with which parameters and calibration."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from metric_impl.calibration import Calibration
from metric_impl.errors import SettingsError, explain, unknown
from metric_impl.metrics import ALIASES, METRICS, resolve_metric
from metric_impl.parameters import (
    ContrastParameters,
    FlowParameters,
    MaskParameters,
    Parameters,
    PhyFpsParameters,
    TrackParameters,
)

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "protocols").glob("*.toml"))}


class MetricEntry(Parameters):
    dimension: str
    calibration: Calibration


class Protocol(Parameters):
    name: str
    flow: FlowParameters
    masks: MaskParameters
    contrast: ContrastParameters
    tracks: TrackParameters
    phyfps: PhyFpsParameters
    suites: dict[str, list[str]]
    metrics: Annotated[dict[str, MetricEntry], Field(min_length=1)]

    def metrics_of(self, suite: str) -> list[str]:
        return [metric for metric in self.metrics if metric in self.suites.get(suite, self.metrics)]

    def select(self, names: Iterable[str]) -> list[str]:
        """The named metrics, aliases resolved; all of them if none is named."""
        chosen = list(dict.fromkeys(resolve_metric(name).name for name in names))
        for metric in chosen:
            if metric not in self.metrics:
                raise SettingsError(
                    f"The {self.name} protocol has no {metric}, only {', '.join(self.metrics)}. "
                    "The official protocol has every metric."
                )
        return chosen or list(self.metrics)

    def parameters(self) -> dict[str, Any]:
        """Every value, by the dotted key that overrides it."""
        tree = self.model_dump(exclude={"name"})
        entries = tree.pop("metrics")
        return flatten({**tree, **entries, "metrics": list(entries)})


def load_protocol(name: str = "official", overrides: Mapping[str, Any] | None = None) -> Protocol:
    """`name` is a shipped protocol's, or the path of a TOML file."""
    values = _read(name)
    known = {*_build("official", _read("official")).parameters(), *values}
    for key, value in flatten(overrides or {}).items():
        table, dot, rest = key.partition(".")
        key = ALIASES.get(table, table) + dot + rest
        if key not in known and not (table == "suites" and rest):
            raise unknown("parameter", key, known)
        values[key] = value
    return _build(Path(name).stem, values)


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
            dotted = f"{key}.{rest}" if rest else key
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


def _build(name: str, values: Mapping[str, Any]) -> Protocol:
    tree: dict[str, Any] = {"suites": {}}
    for key, value in values.items():
        *tables, leaf = key.split(".", 1 if key.startswith("suites.") else -1)
        node = tree
        for table in tables:
            node = node.setdefault(table, {})
        node[leaf] = _metric_names(key, value) if key == "metrics" or tables == ["suites"] else value
    entries = {metric: tree.pop(metric) for metric in list(tree) if metric in METRICS}
    tree["metrics"] = {metric: entries.get(metric) for metric in tree.get("metrics", entries)}
    try:
        return Protocol.model_validate({**tree, "name": name})
    except ValidationError as error:
        raise SettingsError(f"Bad parameter: {explain(error).replace('metrics.', '')}") from error


def _metric_names(key: str, value: object) -> list[str]:
    if not isinstance(value, list):
        raise SettingsError(f'{key} must be a list of metrics, such as ["motion_magnitude"].')
    return [resolve_metric(str(name)).name for name in value]

"""Every known pass, stage and metric. All that lies above knows them only through here."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from metric_impl.errors import SettingsError, require_known, unknown
from metric_impl.metrics.base import Metric
from metric_impl.passes.base import Input, Pass, Stage
from metric_impl.plugins import Declarations, PluginFile, find
from metric_impl.weights.checkpoints import BUILT_IN, CHECKPOINTS

# Names become folders, asset keys and the tables of a protocol.
NAME = re.compile(r"(?!(overall|metrics|suites|boards|weights|extends)$)[A-Za-z][A-Za-z0-9_]*")


class Registry:
    def __init__(self, modules: Iterable[Declarations]) -> None:
        self.passes: dict[str, Pass] = {}
        self.stages: dict[str, Stage[Any]] = {}
        self.metrics: dict[str, Metric] = {}
        self.stage_code: dict[str, str | None] = {}
        self.metric_code: dict[str, str | None] = {}
        self.named: list[str] = []
        """The metrics of the plug-ins that the user named."""
        self._checkpoints = dict(BUILT_IN)
        for declarations in modules:
            try:
                self._add(declarations)
            except SettingsError as error:
                raise SettingsError(f"{declarations.origin}: {error}") from error
        self.aliases = {alias: metric.name for metric in self.metrics.values() for alias in metric.aliases}
        for metric in self.metrics.values():
            require_known(f"stage of the metric {metric.name}:", [metric.stage], self.stages)

    def metric(self, name: str) -> Metric:
        """By name or alias."""
        if metric := self.metrics.get(self.aliases.get(name, name)):
            return metric
        raise unknown("metric", name, self.metrics)

    def stages_of(self, metrics: Iterable[str]) -> list[str]:
        """The stages whose evidence some metrics rest on, earlier ones first."""
        needed = {self.metrics[metric].stage for metric in metrics}
        for stage in reversed(self.stages.values()):
            if stage.name in needed:
                needed.update(stage.needs)
        return [stage for stage in self.stages if stage in needed]

    def passes_of(self, stages: Iterable[str]) -> dict[str, list[str]]:
        wanted = set(stages)
        every = {
            name: [s.name for s in each.stages if s.name in wanted] for name, each in self.passes.items()
        }
        return {name: chosen for name, chosen in every.items() if chosen}

    def behind(self, name: str) -> list[Stage[Any]]:
        """The stages that decide a stage's result, ending with itself."""
        stage = self.stages[name]
        earlier = [*stage.needs, *filter(None, [stage.rides_on])]
        return [*{each.name: each for other in earlier for each in self.behind(other)}.values(), stage]

    def reads(self, stage: str) -> frozenset[Input]:
        return frozenset(Input(each) for earlier in self.behind(stage) for each in earlier.reads)

    def reads_masks(self, metrics: Iterable[str]) -> bool:
        """Passes over those that are not known here."""
        return any(Input.MASKS in self.reads(self.metrics[m].stage) for m in metrics if m in self.metrics)

    def columns(self, stages: Iterable[str]) -> list[str]:
        return sorted({name for stage in stages for each in self.behind(stage) for name in each.columns})

    def work(self, stages: Iterable[str]) -> set[str]:
        return {self.stages[stage].work for stage in stages}

    def _add(self, declarations: Declarations) -> None:
        passes, metrics = (getattr(declarations.module, name, ()) for name in ("PASSES", "METRICS"))
        for name, listed, kind in ("PASSES", passes, Pass), ("METRICS", metrics, Metric):
            if not isinstance(listed, list | tuple) or not all(isinstance(each, kind) for each in listed):
                raise SettingsError(f"{name} must be a list or tuple of {kind.__name__}.")
        if declarations.code and not (passes or metrics):
            raise SettingsError("it lists nothing in METRICS or PASSES.")
        for each in passes:
            _enter(self.passes, each)
            for name, checkpoint in each.checkpoints.items():
                if self._checkpoints.setdefault(name, checkpoint) != checkpoint:
                    raise SettingsError(f"there is a checkpoint named {name} already. Choose another name.")
                CHECKPOINTS[name] = checkpoint
            for index, stage in enumerate(each.stages):
                if not {*stage.needs, stage.work} <= {other.name for other in each.stages[: index + 1]}:
                    raise SettingsError(f"{stage.name} may use only earlier stages of its own pass.")
                require_known("input", stage.reads, list(map(str, Input)))
                if isinstance(stage.columns, str):
                    raise SettingsError(f'columns must be a tuple, such as ("{stage.columns}",).')
                _enter(self.stages, stage)
                self.stage_code[stage.name] = declarations.code
        for metric in metrics:
            _enter(self.metrics, metric)
            self.metric_code[metric.name] = declarations.code
            self.named += [metric.name] * declarations.named


@lru_cache(maxsize=16)
def load_registry(plugins: tuple[PluginFile, ...] = ()) -> Registry:
    return Registry(find(plugins))


def _enter[Declared: (Pass, Stage[Any], Metric)](known: dict[str, Declared], declared: Declared) -> None:
    kind = type(declared).__name__.lower()
    if not NAME.fullmatch(declared.name):
        raise SettingsError(f"a {kind} cannot be named {declared.name!r}. Use letters, digits and _.")
    if known.setdefault(declared.name, declared) is not declared:
        raise SettingsError(f"there is a {kind} named {declared.name} already. Choose another name.")

"""A protocol together with its weights: everything but the inputs that decides a score."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from metric_impl.errors import NotApplicable
from metric_impl.files import fingerprint
from metric_impl.protocol import SHIPPED, Protocol, flatten, load_protocol
from metric_impl.registry import Registry
from metric_impl.weights.checkpoints import locate

WEIGHTS_UNAVAILABLE = "weights_unavailable"


class WeightIdentity(NamedTuple):
    sha256: str
    published: bool
    present: bool = True
    """False for a file that made stored evidence and is not on this machine."""


def weights_unavailable(checkpoints: list[str]) -> NotApplicable:
    return NotApplicable(
        WEIGHTS_UNAVAILABLE,
        f"No checkpoint for {' and '.join(checkpoints)}. Run `worldatlas weights pull "
        f"{' '.join(checkpoints)}`, or put the file below $WORLDATLAS_WEIGHTS.",
        transient=True,
    )


@dataclass(frozen=True)
class Recipe:
    protocol: Protocol
    weights: Mapping[str, WeightIdentity]
    """By checkpoint; unknown ones are left out."""
    code_names: Mapping[str, str] = field(default_factory=dict)
    """By the hash of a plug-in's code: the hash that its stored evidence knows it by, if that is another."""

    @classmethod
    def with_local_weights(cls, protocol: Protocol, stages: list[str] | None = None) -> "Recipe":
        files = {name: locate(name) for name in protocol.checkpoints(stages)}
        found = {name: WeightIdentity(file.sha256, file.published) for name, file in files.items() if file}
        return cls(protocol, found)

    @property
    def registry(self) -> Registry:
        return self.protocol.registry

    @cached_property
    def absent(self) -> dict[str, list[str]]:
        """By stage, the checkpoints that it needs and this machine lacks."""
        present = {name for name, identity in self.weights.items() if identity.present}
        return {
            stage: [name for name in self.protocol.checkpoints([stage]) if name not in present]
            for stage in self.registry.stages
        }

    def weight_hashes(self, stages: list[str] | None = None) -> dict[str, str | None]:
        names = self.protocol.checkpoints(stages)
        return {name: self.weights[name].sha256 if name in self.weights else None for name in names}

    def stage_deciders(self, stage: str) -> dict[str, Any]:
        """The stage's parameters, weights and code version, and those of all behind it."""
        tree: dict[str, Any] = {
            each.name: self.protocol.of(each).deciders()
            | {"version": self._version(each.version, self.registry.stage_code[each.name])}
            for each in self.registry.behind(stage)
        }
        return flatten({**tree, "weights": self.weight_hashes([stage])})

    def raw_deciders(self, name: str) -> dict[str, Any]:
        metric = self.registry.metrics[name]
        key = f"{name}.metric_version" if name in self.registry.stages else f"{name}.version"
        return self.stage_deciders(metric.stage) | {
            key: self._version(metric.version, self.registry.metric_code[name])
        }

    def deciders(self, metric: str) -> dict[str, Any]:
        calibration = self.protocol.metrics[metric].calibration.model_dump()
        return {**self.raw_deciders(metric), **flatten({f"{metric}.calibration": calibration})}

    @cached_property
    def stage_fingerprints(self) -> dict[str, str]:
        return {stage: fingerprint(self.stage_deciders(stage)) for stage in self.registry.stages}

    @cached_property
    def raw_fingerprints(self) -> dict[str, str]:
        return {metric: fingerprint(self.raw_deciders(metric)) for metric in self.protocol.metrics}

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {metric: fingerprint(self.deciders(metric)) for metric in self.protocol.metrics}

    def key(self, stage: str, inputs: str) -> str:
        """The name of a stage's evidence of some content."""
        text = f"{self.stage_fingerprints[stage]}:{inputs}"
        return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:40]

    def unofficial_because(self, metric: str | None = None) -> str | None:
        """Why one metric's scores, or some of those behind the overall score, are not official; else None."""
        if self._departure:
            return self._departure
        if metric and metric not in self.protocol.headline:
            return f"{metric} is not one of upstream's metrics."
        names = self.protocol.checkpoints(
            self.registry.stages_of([metric] if metric else self.protocol.headline)
        )
        absent = [name for name in names if name not in self.weights]
        foreign = [name for name in names if name in self.weights and not self.weights[name].published]
        reasons = [f"There are no weights for {', '.join(absent)}."] if absent else []
        if foreign:
            reasons.append(f"The weights of {', '.join(foreign)} are not known to be the publisher's.")
        return " ".join(reasons) or None

    @cached_property
    def _departure(self) -> str | None:
        name, changed = self.protocol.name, []
        if name in SHIPPED:
            ours, stock = self.protocol.parameters(self.protocol.headline), load_protocol(name).parameters()
            changed = [key for key in ours if ours[key] != stock.get(key)]
        if name == "official":
            return f"The official protocol is modified: {', '.join(changed)}." if changed else None
        return (
            f"These scores come from the {name} protocol."
            + f" It is modified: {', '.join(changed)}." * bool(changed)
        )

    def _version(self, number: int, code: str | None) -> int | str:
        return f"{number}, code {self.code_names.get(code, code)[:16]}" if code else number

"""A protocol together with its weights: everything but the inputs that decides a score."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from metric_impl.errors import NotApplicable
from metric_impl.files import fingerprint
from metric_impl.metrics import METRICS
from metric_impl.protocol import Protocol, flatten, load_protocol
from metric_impl.stages import STAGES, checkpoints_of, networks_behind, parameters_of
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

    @classmethod
    def with_local_weights(cls, protocol: Protocol, stages: list[str] | None = None) -> "Recipe":
        files = {name: locate(name) for name in checkpoints_of(protocol, stages)}
        found = {name: WeightIdentity(file.sha256, file.published) for name, file in files.items() if file}
        return cls(protocol, found)

    @cached_property
    def absent(self) -> dict[str, list[str]]:
        """By stage, the checkpoints that it needs and this machine lacks."""
        present = {name for name, identity in self.weights.items() if identity.present}
        return {
            s: [name for name in checkpoints_of(self.protocol, [s]) if name not in present] for s in STAGES
        }

    def weight_hashes(self, stages: list[str] | None = None) -> dict[str, str | None]:
        names = checkpoints_of(self.protocol, stages)
        return {name: self.weights[name].sha256 if name in self.weights else None for name in names}

    def stage_deciders(self, stage: str) -> dict[str, Any]:
        """The stage's parameters, weights and code version, and those of all upstream of it."""
        names = (*networks_behind(stage), stage)
        tree: dict[str, Any] = {
            name: {**parameters_of(self.protocol, name).model_dump(), "version": STAGES[name].version}
            for name in names
        }
        return flatten({**tree, "weights": self.weight_hashes([stage])})

    def raw_deciders(self, metric: str) -> dict[str, Any]:
        return {**self.stage_deciders(METRICS[metric].stage), f"{metric}.version": METRICS[metric].version}

    def deciders(self, metric: str) -> dict[str, Any]:
        calibration = self.protocol.metrics[metric].calibration.model_dump()
        return {**self.raw_deciders(metric), **flatten({f"{metric}.calibration": calibration})}

    @cached_property
    def stage_fingerprints(self) -> dict[str, str]:
        return {stage: fingerprint(self.stage_deciders(stage)) for stage in STAGES}

    @cached_property
    def raw_fingerprints(self) -> dict[str, str]:
        return {metric: fingerprint(self.raw_deciders(metric)) for metric in self.protocol.metrics}

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {metric: fingerprint(self.deciders(metric)) for metric in self.protocol.metrics}

    def unofficial_because(self, metric: str | None = None) -> str | None:
        """Why one metric's scores, or some of all, are not official; None if they are."""
        if self._departure:
            return self._departure
        names = checkpoints_of(self.protocol, [METRICS[metric].stage] if metric else None)
        absent = [name for name in names if name not in self.weights]
        foreign = [name for name in names if name in self.weights and not self.weights[name].published]
        reasons = [f"There are no weights for {', '.join(absent)}."] if absent else []
        if foreign:
            reasons.append(f"The weights of {', '.join(foreign)} are not known to be the publisher's.")
        return " ".join(reasons) or None

    @cached_property
    def _departure(self) -> str | None:
        if self.protocol.name != "official":
            return f"These scores come from the {self.protocol.name} protocol."
        ours, official = self.protocol.parameters(), load_protocol().parameters()
        changed = [key for key in ours if ours[key] != official.get(key)]
        return f"The official protocol is modified: {', '.join(changed)}." if changed else None

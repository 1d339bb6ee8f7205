"""From a stage's outcome to a metric's raw value."""

import math
from dataclasses import dataclass, field
from typing import Any

from metric_impl.errors import Failed, Status, Unscored
from metric_impl.evidence import Outcome
from metric_impl.files import as_json
from metric_impl.metrics.base import Measurement, Metric


@dataclass(frozen=True)
class RawScore:
    status: Status
    reason: str | None = None
    message: str | None = None
    raw: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    flags: list[str] | None = None
    """None where the video was not looked at for them."""


def overruled(stated_fps: float | None, used_fps: float | None) -> bool:
    """29.97 passes for 30."""
    return bool(stated_fps and used_fps and not math.isclose(stated_fps, used_fps, rel_tol=0.01))


def raw_score(metric: Metric, outcome: Outcome, manifest_fps: float | None = None) -> RawScore:
    if isinstance(outcome, Unscored):
        return RawScore(outcome.status, outcome.reason, outcome.message)
    video, flags = outcome.facts["video"], outcome.facts.get("flags")
    context = {"video": video | {"fps": video["fps"] or manifest_fps}, "device": outcome.facts["device"]}
    if overruled(manifest_fps, video["fps"]):
        context["unused_fps"] = manifest_fps
    try:
        found = _measure(metric, {**outcome.facts, "manifest_fps": manifest_fps})
    except Unscored as unscored:
        return RawScore(unscored.status, unscored.reason, unscored.message, details=context, flags=flags)
    flags = [*(flags or ()), *found.flags] if found.flags else flags
    return RawScore(Status.SCORED, raw=found.raw, details=found.details | context, flags=flags)


def _measure(metric: Metric, facts: dict[str, Any]) -> Measurement:
    try:
        found = Measurement(*metric.measure(facts))
        raw, details = float(found.raw), dict(as_json(found.details))
    except Unscored:
        raise
    except Exception as error:  # A plug-in that stumbles on one video must not stop the rest.
        raise Failed("metric_error", f"{metric.name} raised {type(error).__name__}: {error}") from error
    if not math.isfinite(raw):
        raise Failed("non_finite_value", f"{metric.name} came out as {raw}. Check the video and the weights.")
    return Measurement(raw, details, found.flags)

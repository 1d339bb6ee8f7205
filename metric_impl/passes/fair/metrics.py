"""How much a video moves, and whether its subject moves more than the background, in any format."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from metric_impl.calibration import Calibration
from metric_impl.metrics.base import Measurement, Metric
from metric_impl.passes.fair.records import SalienceFacts, SpeedFacts, StepFacts

BARELY_MOVING = 0.02
"""A subject at this speed before a still background has a salience of one half."""


def speed(facts: SpeedFacts) -> Measurement:
    return _over_time(facts, "speeds", facts["speeds"], {"picture": facts["picture"]})


def salience(facts: SalienceFacts) -> Measurement:
    steps = zip(facts["subject_speeds"], facts["background_speeds"], strict=True)
    details = {
        "subject_speeds": facts["subject_speeds"],
        "background_speeds": facts["background_speeds"],
        "subject_fractions": facts["subject_fractions"],
        "instances": facts["instances"],
        "alignment": facts["alignment"],
    }
    return _over_time(facts, "saliences", [_contrast(*step) for step in steps], details)


def _contrast(subject: float | None, background: float | None) -> float:
    if subject is None or background is None:
        return 0.0
    return round(max(0.0, subject - background) / (subject + background + BARELY_MOVING), 6)


def _over_time(facts: StepFacts, name: str, values: Sequence[float], details: dict[str, Any]) -> Measurement:
    steps = {"frames": facts["frames"], "durations": facts["durations"], "unearned": facts["unearned"]}
    return Measurement(fmean(values, facts["durations"]), {name: values, **steps, **details})


# docs/metrics/fair.md names the clips that the calibrations were fitted to.
METRICS = (
    Metric(
        name="motion_speed",
        title="Motion speed",
        stage="speed",
        measure=speed,
        unit="short sides/s",
        summary=(
            "How fast the fastest sizeable part of the picture moves, at any resolution and frame rate. "
            "Shake, watermarks, cuts and blank frames earn nothing. It does not say whether the motion is "
            "right, and a moving camera raises it."
        ),
        bounds=(0.0, math.inf),
        dimension="fair",
        calibration=Calibration(anchors=[0.0, 0.87], scores=[0.0, 0.95]),
        series=("speeds",),
        series_frames="frames",
    ),
    Metric(
        name="subject_salience",
        title="Subject salience",
        stage="salience",
        measure=salience,
        unit="contrast",
        summary=(
            "Whether the masked subject moves more than its background: near 1 if it alone moves, and 0 if "
            "it moves no more or is gone. It does not say whether the subject does what the prompt asked, "
            "and a camera that follows the subject lowers it."
        ),
        bounds=(0.0, 1.0),
        dimension="fair",
        calibration=Calibration(anchors=[0.0, 0.78], scores=[0.0, 0.95]),
        series=("saliences", "subject_speeds", "background_speeds", "subject_fractions"),
        series_frames="frames",
    ),
)

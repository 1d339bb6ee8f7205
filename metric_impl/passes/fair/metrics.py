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
FROZEN = 0.002


def speed(facts: SpeedFacts) -> Measurement:
    found = _over_time(facts, "speeds", facts["speeds"], {"picture": facts["picture"]})
    # Thumbnails take a still that shimmers for motion, and one that settles for motion that stops.
    unexplained = {*found.flags, *(facts.get("flags") or ())} <= {"freezes_part_way"}
    return found._replace(flags=("frozen",)) if found.raw < FROZEN and unexplained else found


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
    flags = ("cuts",) if "cut" in facts["unearned"] and "cuts" not in (facts.get("flags") or ()) else ()
    return Measurement(fmean(values, facts["durations"]), {name: values, **steps, **details}, flags)


# benchmarks/fair_clips.csv names the clips that the calibrations were fitted to.
METRICS = (
    Metric(
        name="motion_speed",
        title="Motion speed",
        stage="speed",
        measure=speed,
        unit="short sides/s",
        summary=(
            "How fast the fastest twentieth of the picture gets somewhere, at any resolution and frame rate. "
            "Shake, flicker, watermarks and cuts earn next to nothing. A higher score says that a video "
            "moves more, not that its motion is right, and a moving camera raises it."
        ),
        bounds=(0.0, math.inf),
        version=2,
        dimension="fair",
        calibration=Calibration(anchors=[0.0, 1.15], scores=[0.0, 0.95]),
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
            "it moves no more, is gone, or the scene has been cut. It does not say whether the subject's "
            "motion is right, and a camera that follows the subject lowers it."
        ),
        bounds=(0.0, 1.0),
        version=2,
        dimension="fair",
        calibration=Calibration(anchors=[0.0, 0.74], scores=[0.0, 0.95]),
        series=("saliences", "subject_speeds", "background_speeds", "subject_fractions"),
        series_frames="frames",
    ),
)

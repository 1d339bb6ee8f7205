"""Temporal Calibration: the frame rate that a clip's motion implies, against the one it declares."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metric_impl.errors import NotApplicable
from metric_impl.metrics.base import Measurement, Metric
from metric_impl.passes.phyfps.records import PhyFpsFacts

MIN_MEAN_FPS = 1e-6


class Rates(NamedTuple):
    windows: list[float]
    mean: float
    nominal: float
    details: dict[str, Any]


def _rates(facts: PhyFpsFacts) -> Rates:
    declared = {"container": facts["video"]["fps"] or 0, "manifest": facts.get("manifest_fps") or 0}
    source = next((source for source, fps in declared.items() if 0 < fps < math.inf), None)
    if source is None:
        raise NotApplicable(
            "no_fps", "The video declares no frame rate. Give the case an `fps` in the manifest."
        )
    stretch = facts["stretch_factor"]
    # Both roundings are upstream's. They act on built-in floats, because NumPy's break ties differently.
    rounded = [round(math.exp(value), 1) for value in facts["window_log_fps"]]
    mean = round(float(np.mean(rounded)), 1) / stretch
    windows = [fps / stretch for fps in rounded]
    details = {
        "window_phyfps": [round(fps, 6) for fps in windows],
        "window_starts": facts["window_starts"],
        "mean_phyfps": mean,
        "nominal_fps": declared[source],
        "fps_source": source,
        "stretched": stretch != 1,
        "stretch_factor": stretch,
    }
    return Rates(windows, mean, declared[source], details)


def absolute_error(facts: PhyFpsFacts) -> Measurement:
    rates = _rates(facts)
    return Measurement(abs(rates.mean - rates.nominal), rates.details)


def relative_error(facts: PhyFpsFacts) -> Measurement:
    rates = _rates(facts)
    return Measurement(abs(rates.mean - rates.nominal) / rates.nominal, rates.details)


def variation(facts: PhyFpsFacts) -> Measurement:
    rates = _rates(facts)
    if len(rates.windows) < 2:
        message = (
            "The clip fills one window, and variation needs two (34 frames by default). Use a longer clip."
        )
        raise NotApplicable("single_window", message)
    mean = max(float(np.mean(rates.windows)), MIN_MEAN_FPS)
    return Measurement(float(np.std(rates.windows)) / mean, rates.details)


_metric = partial(
    Metric,
    stage="phyfps",
    bounds=(0.0, math.inf),
    pairs_must_move=True,
    series=("window_phyfps",),
    series_frames="window_starts",
)
METRICS = (
    _metric(
        name="physical_fps_error",
        title="Physical FPS error",
        measure=absolute_error,
        unit="frames per second",
        summary=(
            "How far the frame rate that the motion implies lies from the one that the file declares. "
            "It does not say whether motion is too fast or too slow, and means little if nothing moves."
        ),
    ),
    _metric(
        name="physical_fps_pct_error",
        title="Physical FPS relative error",
        measure=relative_error,
        unit="fraction of the declared FPS",
        summary=(
            "The physical FPS error as a fraction of the declared frame rate; it can exceed 1. "
            "It judges tempo, not smoothness or the amount of motion."
        ),
    ),
    _metric(
        name="physical_fps_intra_video_cv",
        title="Physical FPS variation",
        measure=variation,
        unit="coefficient of variation",
        summary=(
            "How much the frame rate that the motion implies drifts between the windows of one clip. "
            "A clip that is steadily too fast or too slow scores well."
        ),
    ),
)

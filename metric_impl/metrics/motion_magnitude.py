"""How much a video moves: the mean over frame pairs of the median flow speed."""

import math
from statistics import fmean
from typing import Any

from metric_impl.metrics.base import Measurement, Metric


def measure(facts: dict[str, Any]) -> Measurement:
    medians = facts["pair_medians"]
    details = {name: facts[name] for name in ("source_size", "evaluation_size", "flow_scale")}
    return Measurement(fmean(medians), {"pair_medians": [round(median, 6) for median in medians], **details})


METRICS = (
    Metric(
        name="motion_magnitude",
        title="Motion magnitude",
        stage="flow",
        measure=measure,
        unit="px/frame",
        summary=(
            "How fast the median pixel moves, which exposes nearly static videos. "
            "It does not say whether the motion is right: camera shake raises it, "
            "and a small object moving on a still background does not."
        ),
        bounds=(0.0, math.inf),
        in_pixels_per_frame=True,
    ),
)

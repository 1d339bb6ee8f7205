"""How much a video moves, and whether the masked objects move more than their background."""

import math
from collections.abc import Sequence
from statistics import fmean

from metric_impl.errors import NotApplicable
from metric_impl.metrics.base import Measurement, Metric
from metric_impl.passes.motion.records import ContrastFacts, FlowFacts

LOW_PAIR_COVERAGE = 0.5


def accuracy(facts: ContrastFacts) -> Measurement:
    pairs = list(zip(facts["foreground_max"], facts["background_max"], strict=True))
    contrasts = [inside - outside for inside, outside in pairs if inside is not None and outside is not None]
    if not contrasts:
        raise NotApplicable(
            "every_pair_skipped",
            "In every frame the tracked region is empty or fills the picture, so there is no foreground "
            "and background to compare. Check that the masks outline an object in the first frame.",
        )
    coverage = len(contrasts) / len(pairs)
    details = {
        "foreground_max": _rounded(facts["foreground_max"]),
        "background_max": _rounded(facts["background_max"]),
        "foreground_fractions": _rounded(facts["foreground_fractions"]),
        "skipped_pairs": [index for index, (inside, _) in enumerate(pairs) if inside is None],
        "pair_coverage": coverage,
        "instances": facts["instances"],
        "alignment": facts["alignment"],
    }
    return Measurement(fmean(contrasts), details, ("low_pair_coverage",) * (coverage < LOW_PAIR_COVERAGE))


def magnitude(facts: FlowFacts) -> Measurement:
    details = {
        "pair_medians": _rounded(facts["pair_medians"]),
        "source_size": facts["source_size"],
        "evaluation_size": facts["evaluation_size"],
        "flow_scale": facts["flow_scale"],
    }
    return Measurement(fmean(facts["pair_medians"]), details)


def _rounded(values: Sequence[float | None]) -> list[float | None]:
    return [value and round(value, 6) for value in values]


METRICS = (
    Metric(
        name="motion_accuracy",
        title="Motion accuracy",
        stage="contrast",
        measure=accuracy,
        unit="px/frame",
        summary=(
            "How much faster the fastest point of the masked objects moves than the fastest point of the "
            "background. It does not say whether they move in the direction or the way that the prompt asked."
        ),
        in_pixels_per_frame=True,
        series=("foreground_max", "background_max", "foreground_fractions"),
        definition="aligned_mask_contrast_v2",
    ),
    Metric(
        name="motion_magnitude",
        title="Motion magnitude",
        stage="flow",
        measure=magnitude,
        unit="px/frame",
        summary=(
            "How fast the median pixel moves, which exposes nearly static videos. "
            "It does not say whether the motion is right: camera shake raises it, "
            "and a small object moving on a still background does not."
        ),
        bounds=(0.0, math.inf),
        in_pixels_per_frame=True,
        series=("pair_medians",),
    ),
)

"""Whether the masked objects move more than their background."""

from statistics import fmean
from typing import Any

from metric_impl.errors import NotApplicable
from metric_impl.metrics.base import Measurement, Metric

PER_PAIR = ("foreground_max", "background_max", "foreground_fractions")


def measure(facts: dict[str, Any]) -> Measurement:
    pairs = list(zip(facts["foreground_max"], facts["background_max"], strict=True))
    contrasts = [foreground - background for foreground, background in pairs if foreground is not None]
    if not contrasts:
        raise NotApplicable(
            "every_pair_skipped",
            "In every frame the tracked region is empty or fills the picture, so there is no foreground "
            "and background to compare. Check that the masks outline an object in the first frame.",
        )
    details = {
        **{name: [value and round(value, 6) for value in facts[name]] for name in PER_PAIR},
        "skipped_pairs": [index for index, (foreground, _) in enumerate(pairs) if foreground is None],
        "pair_coverage": len(contrasts) / len(pairs),
        "instances": facts["instances"],
        "alignment": facts["alignment"],
    }
    return Measurement(fmean(contrasts), details)


METRICS = (
    Metric(
        name="motion_accuracy",
        title="Motion accuracy",
        stage="contrast",
        measure=measure,
        unit="px/frame",
        summary=(
            "How much faster the fastest point of the masked objects moves than the fastest point of the "
            "background. It does not say whether they move in the direction or the way that the prompt asked."
        ),
        in_pixels_per_frame=True,
    ),
)

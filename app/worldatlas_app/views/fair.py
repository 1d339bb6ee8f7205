"""The fair metrics' curves. They come from a score's details, so they need no stored evidence."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from worldatlas_app import charts

Panel = tuple[str, str, str]
"""A title, a remark and a picture."""

UNIT = "Short sides a second"
CAUSES = {"blank": "blank frames", "cut": "cuts", "nowhere": "motion that goes nowhere", "jump": "jumps"}


def fair_panels(details: Mapping[str, dict[str, Any]]) -> Iterator[Panel]:
    """`details` are by metric."""
    if "durations" in (speed := details.get("motion_speed", {})):
        yield _panel(
            "Motion speed",
            "The dashed mean is the raw value.",
            {"Fastest twentieth of the picture": speed["speeds"]},
            UNIT,
            speed,
            [CAUSES.get(why) for why in speed["unearned"]],
        )
    if "durations" in (salience := details.get("subject_salience", {})):
        subject, background = salience["subject_speeds"], salience["background_speeds"]
        causes = [
            CAUSES.get(why) or ("a subject that is gone or fills the picture" if own is None else None)
            for why, own in zip(salience["unearned"], subject, strict=True)
        ]
        remark = "A step earns salience where the subject is the faster."
        both = {"Subject": subject, "Background": background}
        yield _panel("Subject against background", remark, both, UNIT, salience, causes)
        contrast = {"Salience": salience["saliences"]}
        yield _panel(
            "Subject salience",
            "The dashed mean is the raw value.",
            contrast,
            "Contrast, 0 to 1",
            salience,
            causes,
        )


def _panel(
    title: str,
    remark: str,
    series: Mapping[str, Sequence[float | None]],
    unit: str,
    details: dict[str, Any],
    causes: Sequence[str | None],
) -> Panel:
    lost = Counter[str]()
    for cause, seconds in zip(causes, details["durations"], strict=True):
        lost.update({cause: seconds} if cause else {})
    listed = ", ".join(f"{seconds:.1f} s of {cause}" for cause, seconds in lost.items())
    shaded = f" Shaded steps earned nothing: {listed}." if lost else ""
    return title, remark + shaded, charts.steps(series, details["durations"], unit, causes)

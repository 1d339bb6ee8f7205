"""Charts that fit in a table's cell. They are plain HTML, so they follow the page's width and theme."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from worldatlas_assets.figures import number
from worldatlas_assets.presentation.markup import box, html

# Beyond this many cases a box says more than their points do.
MAX_POINTS = 30
PERCENTILES = (5, 25, 50, 75, 95)


def _span(kind: str, start: float, stop: float, tip: str = "") -> Markup:
    """From and to a share of its track's width."""
    left, width = min(start, stop), abs(stop - start)
    return html('<i class="wa-{}" style="left:{:.1%};width:{:.1%}" title="{}"></i>', kind, left, width, tip)


def shaded(score: float | None, among: Sequence[float] = (0, 1)) -> str:
    """The darker, the higher it stands between the lowest and the highest of `among`."""
    if score is None:
        return "–"
    low, high = min(among), max(among)
    depth = (score - low) / (high - low) if high > low else 0
    return html('<span class="wa-shade" style="--depth:{:.2f}">{}</span>', depth**2, number(score))


def bar(mean: float | None, low: float | None, high: float | None, faint: bool = False) -> str:
    """From 0 to 1, with its interval."""
    if mean is None:
        return ""
    whisker = "" if low is None or high is None else _span("whisker", low, high)
    return box("track", _span("faint" if faint else "fill", 0, mean), whisker)


def lead(
    value: float | None,
    reach: float,
    low: float | None = None,
    high: float | None = None,
    faint: bool = False,
) -> str:
    """From −reach to reach, with its interval."""
    if value is None:
        return ""

    def at(end: float) -> float:
        return 0.5 + end / reach / 2

    kind = "faint" if faint else "fill" if value > 0 else "behind"
    whisker = "" if low is None or high is None else _span("whisker", at(low), at(high))
    return box("track", _span(kind, 0.5, at(value)), _span("zero", 0.5, 0.5), whisker)


def spread(scores: dict[str, float]) -> str:
    """A box plot of scores by case, from 0 to 1."""
    if not scores:
        return ""
    p5, q1, median, q3, p95 = np.percentile(list(scores.values()), PERCENTILES).tolist()
    points = scores.items() if len(scores) <= MAX_POINTS else []
    return box(
        "track",
        _span("range", p5, p95),
        _span("fill", q1, q3, f"Middle half: {number(q1)} to {number(q3)}"),
        _span("median", median, median, f"Median: {number(median)}"),
        *(_span("point", score, score, f"{case}: {number(score)}") for case, score in points),
    )

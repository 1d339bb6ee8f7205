"""Plots as plain HTML, which draws at once and follows the theme. Streamlit drops inline SVG."""

import math
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, groupby
from statistics import fmean
from typing import NamedTuple, Self

from markupsafe import Markup

from worldatlas_assets.presentation.markup import box, html, joined

# These show on a light page and on a dark one.
COLOURS = ("#4479e4", "#e07b1a")
GREY = "#8590a2"
MAX_TICKS = 6
# Beyond this many, a line's points would merge.
MAX_POINTS = 200

Point = tuple[float, float]


class Axis(NamedTuple):
    title: str
    ticks: list[float]

    @classmethod
    def around(cls, title: str, values: Iterable[float], least_step: float = 0) -> Self:
        """From 0 or below, in steps of 1, 2 or 5 times a power of ten."""
        low, *_, high = sorted([0, 0, *values])
        rough = max((high - low) / MAX_TICKS, least_step) or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        return cls(title, [step * n for n in range(first, max(first + 1, math.ceil(high / step)) + 1)])

    def share(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


def scatter(names: Sequence[str], cases: Iterable[tuple[str, float, float]]) -> Markup:
    """One point a case: the first model's score upwards, the second's to the right."""
    y, x = (Axis.around(name, [1]) for name in names)
    dots = (_dot(x, y, (b, a), COLOURS[0], f"{case}: {a:.3f} against {b:.3f}") for case, a, b in cases)
    return box("scatter", _plot(x, y, _line(x, y, [(0, 0), (1, 1)], GREY), *dots))


def lines(
    series: Mapping[str, Sequence[float | None]],
    positions: Sequence[int],
    x_title: str,
    y_title: str,
    marked: Sequence[int] = (),
) -> Markup:
    """One or two lines, which break at None. `marked` positions are shaded."""
    x = Axis.around(x_title, positions, least_step=1)
    y = Axis.around(y_title, (value for values in series.values() for value in values if value is not None))
    marks = [_band(x, at - 0.5, at + 0.5) for at in marked]
    for values, colour in zip(series.values(), COLOURS, strict=False):
        points = [None if value is None else (at, value) for at, value in zip(positions, values, strict=True)]
        marks.append(_line(x, y, points, colour))
        if len(points) <= MAX_POINTS:
            marks += [_dot(x, y, (at, v), colour, f"{at}: {v:.4g}") for at, v in filter(None, points)]
    return joined([_plot(x, y, *marks), _legend(series) if len(series) > 1 else ""])


def steps(
    series: Mapping[str, Sequence[float | None]],
    seconds: Sequence[float],
    y_title: str,
    marked: Sequence[str | None],
) -> Markup:
    """One or two lines that hold each value for its seconds, with their means. `marked` steps are shaded."""
    edges = list(accumulate(seconds, initial=0.0))
    x = Axis.around("Seconds", edges)
    y = Axis.around(y_title, (value or 0 for values in series.values() for value in values), least_step=0.005)
    marks, keys = [], []
    for why, group in groupby(range(len(seconds)), marked.__getitem__):
        run = list(group)
        marks += [_band(x, edges[run[0]], edges[run[-1] + 1], why)] if why else []
    for (name, values), colour in zip(series.items(), COLOURS, strict=False):
        points = [None if v is None else (at, v) for n, v in enumerate(values) for at in edges[n : n + 2]]
        known = [(value, length) for value, length in zip(values, seconds, strict=True) if value is not None]
        if known:
            mean = fmean(*zip(*known, strict=True))
            level = '<i class="wa-mean" style="bottom:{:.2%};color:{}"></i>'
            marks += [_line(x, y, points, colour), html(level, y.share(mean), colour)]
        keys.append(f"{name}: mean {mean:.3f}" if known else f"{name}: never seen")
    return joined([_plot(x, y, *marks), _legend(keys)])


def _legend(names: Iterable[str]) -> Markup:
    keys = (html('<b style="color:{}">●</b> {} ', *key) for key in zip(COLOURS, names, strict=False))
    return html("<small>{}</small>", joined(keys))


def _band(x: Axis, start: float, end: float, tip: str = "") -> Markup:
    band = '<i class="wa-band" style="left:{:.2%};right:{:.2%}" title="{}"></i>'
    return html(band, max(0, x.share(start)), max(0, 1 - x.share(end)), tip)


def _plot(x: Axis, y: Axis, *marks: str) -> Markup:
    tick = '<small class="wa-{}" style="{}:{:.2%}"><span>{:g}</span></small>'
    ticks = [
        *(html(tick, "across", "left", x.share(value), value) for value in x.ticks),
        *(html(tick, "up", "bottom", y.share(value), value) for value in y.ticks),
    ]
    titles = (html("<small>{}</small>", axis.title) for axis in (y, x))
    return box("plot", next(titles), box("area", *ticks, *marks), next(titles))


def _dot(x: Axis, y: Axis, point: Point, colour: str, tip: str) -> Markup:
    dot = '<i class="wa-dot" style="left:{:.2%};bottom:{:.2%};background:{}" title="{}"></i>'
    return html(dot, x.share(point[0]), y.share(point[1]), colour, tip)


def _line(x: Axis, y: Axis, points: Sequence[Point | None], colour: str) -> Markup:
    path = "".join(
        f"{'L' if before else 'M'}{1000 * x.share(point[0]):.1f} {1000 - 1000 * y.share(point[1]):.1f}"
        for before, point in zip([None, *points], points, strict=False)
        if point
    )
    picture = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 1000" preserveAspectRatio="none">'
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="2" '
        'vector-effect="non-scaling-stroke"/></svg>'
    )
    return html('<img src="data:image/svg+xml;base64,{}" alt="">', b64encode(picture.encode()).decode())

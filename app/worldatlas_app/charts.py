"""Charts as plain Vega-Lite, which spares each page Altair's import. Names are only ever data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import streamlit as st
from numpy.typing import NDArray

Spec = dict[str, Any]

BLUE, ORANGE, GREY, GRID = "#2457c5", "#e07b1a", "#5d6879", "#dfe4ec"
PALETTE = (BLUE, ORANGE, "#149a6b", "#c23b7a", "#7a5bd0", "#8a8f1f")
LEGEND = {"orient": "bottom", "title": None, "labelLimit": 220}
PADDING = {"left": 4, "right": 12, "top": 8, "bottom": 4}
# Beyond this many points a box says more than they do.
MAX_POINTS = 1000


def _draw(rows: Sequence[Mapping[str, Any]], spec: Spec, height: int) -> None:
    # Streamlit would turn top-level data into a dataframe; a layer's stays plain JSON.
    st.vega_lite_chart(
        spec={"layer": [{"data": {"values": list(rows)}, **spec}], "padding": PADDING},
        width="stretch",
        height=height,
    )


def _number(field: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def _colour(field: str, names: Sequence[str], **legend: Any) -> Spec:
    scale = {"domain": list(names), "range": PALETTE[: len(names)]}
    return {"field": field, "type": "nominal", "scale": scale, "legend": LEGEND | legend}


def _only(kind: str, mark: Spec, **encoding: Any) -> Spec:
    return {"transform": [{"filter": {"field": "kind", "equal": kind}}], "mark": mark, "encoding": encoding}


def _tooltip(name: str, number: str) -> list[Spec]:
    return [{"field": name, "type": "nominal"}, _number(number, number, format=".3f")]


def distributions(scores: Mapping[str, Mapping[str, float]]) -> None:
    """`scores` holds each model's score by case."""
    rows: list[Spec] = []
    with_points = sum(map(len, scores.values())) <= MAX_POINTS
    for model, by_case in scores.items():
        quantiles = np.quantile(list(by_case.values()), [0.05, 0.25, 0.5, 0.75, 0.95]).tolist()
        rows.append(
            {
                "kind": "box",
                "model": model,
                **dict(zip(("p5", "q1", "median", "q3", "p95"), quantiles, strict=True)),
            }
        )
        if with_points:
            rows += [
                {"kind": "case", "model": model, "case": case, "score": score}
                for case, score in by_case.items()
            ]

    def x(field: str) -> Spec:
        return _number(field, "Score per case", scale={"domain": [0, 1]}, axis={"tickCount": 5, "grid": True})

    box = {"type": "bar", "size": 14, "color": "#c3d4f8", "cornerRadius": 3}
    layers = [
        _only("box", {"type": "rule", "color": GREY}, x=x("p5"), x2={"field": "p95"}),
        _only("box", box, x=x("q1"), x2={"field": "q3"}, tooltip=_tooltip("model", "median")),
        _only("box", {"type": "tick", "color": "#17202e", "size": 18, "thickness": 2}, x=x("median")),
        _only(
            "case",
            {"type": "circle", "color": BLUE, "size": 36},
            x=x("score"),
            tooltip=_tooltip("case", "score"),
        ),
    ]
    y = {"field": "model", "type": "nominal", "sort": None, "title": None, "scale": {"domain": list(scores)}}
    _draw(
        rows,
        {"encoding": {"y": y | {"axis": {"labelLimit": 200, "labelFlush": False}}}, "layer": layers},
        max(300, 70 + 24 * len(scores)),
    )


def radar(axes: Sequence[str], means: Mapping[str, Sequence[float | None]]) -> None:
    """A model's line is broken where it has no score."""

    def at(axis: int, radius: float | None) -> Spec:
        angle = 2 * math.pi * axis / len(axes)
        if radius is None:
            return {"order": axis, "x": None, "y": None}
        return {"order": axis, "x": radius * math.sin(angle), "y": radius * math.cos(angle)}

    rim = max(1, math.ceil(5 * max(value or 0 for values in means.values() for value in values))) / 5
    around = [*range(len(axes) + 1)]
    rows = [
        {"kind": "web", "line": f"ring {ring}", **at(i, ring / 4)} for ring in range(1, 5) for i in around
    ]
    rows += [{"kind": "web", "line": f"spoke {i}", **at(i, radius)} for i in around for radius in (0, 1)]
    rows += [{"kind": "axis", "axis": axis, **at(i, 1.1)} for i, axis in enumerate(axes)]
    rows += [
        {"kind": "axis", "axis": f"{radius * rim:g}", "x": 0.05, "y": radius - 0.04} for radius in (0.5, 1)
    ]
    for model, values in means.items():
        closed = [*values, values[0]]
        rows += [
            {"kind": "model", "model": model, "score": v, **at(i, v and v / rim)}
            for i, v in enumerate(closed)
        ]

    # Both scales follow the chart's size in pixels, so that the web stays round.
    def position(field: str, side: str) -> Spec:
        reach = f"{side} / min(width / 1.9, height / 1.2)"
        return _number(field, axis=None, scale={"domain": {"expr": f"[-{reach}, {reach}]"}, "nice": False})

    order = {"field": "order", "type": "quantitative"}
    colour = _colour("model", list(means), columns=4 if len(means) == 4 else 3)
    align = {"expr": "datum.x > 0.02 ? 'left' : datum.x < -0.02 ? 'right' : 'center'"}
    layers = [
        _only(
            "web", {"type": "line", "color": GRID, "strokeWidth": 1}, detail={"field": "line"}, order=order
        ),
        _only(
            "axis", {"type": "text", "color": GREY, "fontSize": 12, "align": align}, text={"field": "axis"}
        ),
        _only("model", {"type": "line", "strokeWidth": 2}, color=colour, order=order),
        _only(
            "model",
            {"type": "circle", "size": 45, "opacity": 1},
            color=colour,
            tooltip=_tooltip("model", "score"),
        ),
    ]
    _draw(
        rows, {"encoding": {"x": position("x", "width"), "y": position("y", "height")}, "layer": layers}, 400
    )


def scatter(names: Sequence[str], sample_ids: Sequence[str], scores: NDArray[np.float64]) -> None:
    """One point a case: the first model's score upwards, the second's to the right."""
    rows: list[Spec] = [{"kind": "even", "a": end, "b": end} for end in (0, 1)]
    rows += [
        {"kind": "case", "case": case, "a": a, "b": b, "difference": a - b}
        for case, (a, b) in zip(sample_ids, scores.T.tolist(), strict=True)
    ]
    dots = {
        "type": "circle",
        "color": BLUE,
        **({"size": 70} if len(rows) < 200 else {"size": 16, "opacity": 0.45}),
    }
    layers = [
        _only("even", {"type": "line", "color": GREY, "strokeDash": [4, 4], "strokeWidth": 1}),
        _only("case", dots, tooltip=_tooltip("case", "difference")),
    ]
    unit = {"scale": {"domain": [0, 1]}, "axis": {"tickCount": 5, "grid": True, "titleLimit": 300}}
    axes = {"y": _number("a", names[0], **unit), "x": _number("b", names[1], **unit)}
    _draw(rows, {"encoding": axes, "layer": layers}, 400)


def lines(
    series: Mapping[str, Sequence[float | None]],
    positions: Sequence[int],
    x_title: str,
    y_title: str,
    marked: Sequence[int] = (),
) -> None:
    """Lines break at None, and `marked` positions are shaded."""
    rows: list[Spec] = [
        {"kind": "value", "series": name, "at": at, "value": value}
        for name, values in series.items()
        for at, value in zip(positions, values, strict=True)
    ]
    rows += [{"kind": "marked", "at": at - 0.5, "until": at + 0.5} for at in marked]
    x = _number("at", x_title, axis={"tickMinStep": 1, "format": "d"}, scale={"nice": False})
    line = {"type": "line", "point": {"size": 24}}
    y, colour = _number("value", y_title), _colour("series", list(series))
    shading = [_only("marked", {"type": "rect", "color": GRID}, x=x, x2={"field": "until"})] if marked else []
    curves = _only("value", line, x=x, y=y, color=colour, tooltip=_tooltip("series", "value"))
    _draw(rows, {"layer": [*shading, curves]}, 290)

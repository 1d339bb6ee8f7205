"""Charts as plain Vega-Lite, which spares each page Altair's import. Names are only ever data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import streamlit as st
from numpy.typing import NDArray

Spec = dict[str, Any]

# These show on a light page and on a dark one.
BLUE, ORANGE, GREY = "#4479e4", "#e07b1a", "#8590a2"
LEGEND = {"orient": "bottom", "title": None, "labelLimit": 220}
PADDING = {"left": 4, "right": 12, "top": 8, "bottom": 4}


def _draw(rows: Sequence[Mapping[str, Any]], spec: Spec, height: int) -> None:
    # Streamlit would turn top-level data into a dataframe; a layer's stays plain JSON.
    st.vega_lite_chart(
        spec={"layer": [{"data": {"values": list(rows)}, **spec}], "padding": PADDING},
        width="stretch",
        height=height,
    )


def _number(field: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def _only(kind: str, mark: Spec, **encoding: Any) -> Spec:
    return {"transform": [{"filter": {"field": "kind", "equal": kind}}], "mark": mark, "encoding": encoding}


def _tooltip(name: str, number: str) -> list[Spec]:
    return [{"field": name, "type": "nominal"}, _number(number, number, format=".3f")]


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
    y, scale = _number("value", y_title), {"domain": list(series), "range": [BLUE, ORANGE]}
    colour = {
        "field": "series",
        "type": "nominal",
        "scale": scale,
        "legend": LEGEND if len(series) > 1 else None,
    }
    shading = (
        [_only("marked", {"type": "rect", "color": GREY, "opacity": 0.25}, x=x, x2={"field": "until"})]
        if marked
        else []
    )
    curves = _only("value", line, x=x, y=y, color=colour, tooltip=_tooltip("series", "value"))
    _draw(rows, {"layer": [*shading, curves]}, 290)

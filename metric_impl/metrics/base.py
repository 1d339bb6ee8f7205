"""The shape of a metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from metric_impl.calibration import Calibration


class Measurement(NamedTuple):
    raw: float
    details: dict[str, Any]
    flags: tuple[str, ...] = ()
    """Reasons to look twice at this value. They never change it."""


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    stage: str
    """The stage whose facts it reads."""
    measure: Callable[[Any], Measurement]
    """A pure function of those facts. Raises `NotApplicable` or `Failed`."""
    unit: str
    summary: str
    """What it measures and what it does not, in two or three plain sentences."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """Of the raw values that it can take."""
    version: int = 1
    """Raise it when `measure` gives other values."""
    aliases: tuple[str, ...] = ()
    in_pixels_per_frame: bool = False
    """Such values depend on a video's resolution and frame rate."""
    pairs_must_move: bool = False
    dimension: str | None = None
    """The board that it joins where the protocol names none. By default, `plugins`."""
    calibration: Calibration | None = None
    """For protocols that give none."""
    series: tuple[str, ...] = ()
    """The lists in `details` that run along the clip, for the view `frame_values`."""
    series_frames: str | None = None
    """The list in `details` that holds each value's frame. By default the nth value is frame n's."""
    definition: str | None = None
    """Upstream's name for the procedure, which exported reports give."""

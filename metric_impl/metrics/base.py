"""The shape of a metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple


class Measurement(NamedTuple):
    raw: float
    details: dict[str, Any]


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    stage: str
    """The evidence stage whose facts it reads."""
    measure: Callable[[dict[str, Any]], Measurement]
    """A pure function of those facts. Raises `NotApplicable` or `Failed`.

    The facts also hold `video` (`width`, `height`, `frames`, `fps` or None) and `manifest_fps`.
    """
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

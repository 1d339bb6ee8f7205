"""A small anti-aliased vector painter. Scenes are laid out on a 480×270 stage, y downwards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ImageColor

WIDTH, HEIGHT = 480, 270
# Scenery reaches this far past the stage, for cameras that wander.
MARGIN = 50
LEFT, TOP, RIGHT, BOTTOM = -MARGIN, -MARGIN, WIDTH + MARGIN, HEIGHT + MARGIN

Points = NDArray[np.float64]

_FRACTION_BITS = 4


@dataclass(frozen=True)
class Canvas:
    pixels: NDArray[np.uint8]
    solid: NDArray[np.bool_]
    """Where opaque shapes were painted."""
    matrix: Points
    """From drawing coordinates to pixels, 3×3."""

    @classmethod
    def over(cls, pixels: NDArray[np.uint8], matrix: Points) -> Self:
        return cls(pixels, np.zeros(pixels.shape[:2], bool), matrix)

    def at(self, x: float, y: float, scale: float = 1, degrees: float = 0) -> Self:
        """The same pixels, with the origin moved there."""
        return replace(self, matrix=self.matrix @ transform(x, y, scale, degrees))

    def fill(self, outline: ArrayLike, colours: str, opacity: float = 1) -> None:
        """Several colours, separated by spaces, blend from the shape's top to its bottom."""
        points = np.asarray(outline) @ self.matrix[:2, :2].T + self.matrix[:2, 2] - 0.5
        (x0, y0), (x1, y1) = points.min(0), points.max(0)
        left, top = max(int(x0) - 1, 0), max(int(y0) - 1, 0)
        window = np.s_[top : max(int(y1) + 3, 0), left : max(int(x1) + 3, 0)]
        below = self.pixels[window]
        if below.size == 0:
            return
        coverage = np.zeros(below.shape[:2], np.uint8)
        corners = np.rint((points - (left, top)) * 2**_FRACTION_BITS).astype(np.int32)
        cv2.fillPoly(coverage, [corners], 255, cv2.LINE_AA, _FRACTION_BITS)
        stops = _stops(colours)
        depth = (top + np.arange(len(below)) - y0) / max(y1 - y0, 1) * (len(stops) - 1)
        paint = np.stack([np.interp(depth, range(len(stops)), channel) for channel in stops.T], -1)
        _blend(below, paint[:, None], coverage * np.float32(opacity / 255))
        if opacity == 1:
            self.solid[window] |= coverage > 127

    def stroke(self, path: ArrayLike, width: ArrayLike, colours: str, opacity: float = 1) -> None:
        """A ribbon along the path; the width may vary from point to point."""
        points = np.asarray(path, float)
        along = np.gradient(points, axis=0)
        across = along[:, ::-1] * (1, -1) / np.hypot(*along.T)[:, None] * np.reshape(width, (-1, 1)) / 2
        self.fill(np.vstack([points + across, (points - across)[::-1]]), colours, opacity)

    def glow(self, x: float, y: float, radius: float, colour: str, opacity: float) -> None:
        (column, row, _), reach = self.matrix @ (x, y, 1), radius * np.hypot(*self.matrix[:2, 0])
        height, width = self.pixels.shape[:2]
        across, down = (
            np.exp(-(((np.arange(n) - at) / reach) ** 2)) for n, at in ((width, column), (height, row))
        )
        _blend(self.pixels, _stops(colour)[None], np.outer(down * opacity, across).astype(np.float32))


def transform(x: float, y: float, scale: float = 1, degrees: float = 0) -> Points:
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])


def ellipse(x: float, y: float, rx: float, ry: float | None = None) -> Points:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return np.column_stack([x + rx * np.cos(angles), y + (ry or rx) * np.sin(angles)])


def box(left: float, top: float, right: float, bottom: float) -> Points:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def rounded(corners: Sequence[tuple[float, float]] | Points) -> Points:
    """A smooth closed curve inside the polygon. A corner given twice stays sharper."""
    points = np.asarray(corners, float)
    for _ in range(3):
        following = np.roll(points, -1, 0)
        points = np.stack([0.75 * points + 0.25 * following, 0.25 * points + 0.75 * following], 1)
        points = points.reshape(-1, 2)
    return points


@cache
def _stops(colours: str) -> Points:
    return np.array([ImageColor.getrgb(colour) for colour in colours.split()], float)


def _blend(below: NDArray[np.uint8], paint: Points, weight: NDArray[np.floating]) -> None:
    above = cv2.resize(np.rint(paint).astype(np.uint8), below.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    below[:] = cv2.blendLinear(above, below, weight, 1 - weight)

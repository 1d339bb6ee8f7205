"""What moved between two samples: optical flow, kept only where the pictures bear it out."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.networks.interfaces import Floats
from metric_impl.passes.fair.standard import Grey, is_blank

CELL = 4
"""Pixels on the side of a cell, the unit that motion is kept in."""
# In squared grey levels. Detail that is fainter may be an encoder's noise.
_NOISE = 0.5
# A cell moves by itself if its flow leaves at most this share of the error that the camera's shift leaves.
_BETTER = 0.6
# Across a cut, flow explains next to nothing.
_MIN_MATCHED = 0.25


@dataclass(frozen=True)
class Step:
    """Shifts are (rows, columns, xy) in pixels, by cell."""

    flow: Floats
    """As it was found."""
    shifts: Floats
    """As far as the pictures bear it out. NaN where they are too plain to tell."""
    camera: Floats
    """The shift of the picture as a whole."""
    unearned: str | None = None


def find_step(first: Grey, second: Grey) -> Step:
    if is_blank(first) or is_blank(second):
        return _nothing(first, "blank")
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow: Floats = search.calc(first, second, None)  # type: ignore[call-overload]
    before, after = _detail(first), _detail(second)
    texture = _energy(before)
    textured = texture > _NOISE
    if not textured.any():
        return _nothing(first, "blank")
    followed = pull_back(after, flow)
    error = _energy(before - followed)
    matched = error < 0.4 * (texture + _energy(followed))
    if matched[textured].mean() < _MIN_MATCHED:
        return _nothing(first, "cut")
    shifts = cells(flow)
    camera = np.median(shifts[textured & matched], axis=0)
    own = error + 0.1 * _NOISE < _BETTER * _energy(before - pull_back(after, camera))
    shifts[~own] = camera
    shifts[~textured] = np.nan
    return Step(cells(flow), shifts, camera)


def pull_back(image: NDArray[Any], flow: Floats) -> NDArray[Any]:
    """For each pixel, what the image shows where the flow leads."""
    height, width = image.shape
    x = np.arange(width, dtype=np.float32) + flow[..., 0] + np.zeros((height, 1), np.float32)
    y = np.arange(height, dtype=np.float32)[:, None] + flow[..., 1] + np.zeros(width, np.float32)
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def cells(field: NDArray[Any]) -> Floats:
    size = field.shape[1] // CELL, field.shape[0] // CELL
    return np.asarray(
        cv2.resize(np.asarray(field, np.float32), size, interpolation=cv2.INTER_AREA), np.float32
    )


def _detail(picture: Grey) -> Floats:
    """Without the finest grain, which formats change, and the broad light, which flicker changes."""
    levels = picture.astype(np.float32)
    return np.asarray(cv2.GaussianBlur(levels, (0, 0), 1) - cv2.GaussianBlur(levels, (0, 0), 3), np.float32)


def _energy(detail: Floats) -> Floats:
    return np.asarray(cv2.GaussianBlur(cells(detail * detail), (3, 3), 0), np.float32)


def _nothing(picture: Grey, why: str) -> Step:
    still = cells(np.zeros((*picture.shape, 2), np.float32))
    return Step(still, still, np.zeros(2, np.float32), why)

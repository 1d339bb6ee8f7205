"""From each step's shifts to speeds, without what only looks like motion: shake, marks and jumps."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from metric_impl.networks.interfaces import Floats, Mask
from metric_impl.passes.fair.flow import Step
from metric_impl.passes.fair.standard import SHORT_SIDE

STILL = 0.004
"""Slower than this, a pixel a second, is an encoder's noise."""
FASTEST_SHARE = 0.01
# In cells. What fills less than half of this window is a mark, not a part of the scene.
_WINDOW = 9
# In pixels and seconds: how far shake takes the camera off its course, and how soon it is back.
_MAX_SHAKE, _SHAKE_SECONDS = 4.0, 0.3
# Pictures that change less often than this are slides.
_LONGEST_STEP = 0.3
_JUMP_RATIO = 4
# Plain cells are left out of a region, unless hardly any others remain.
_MIN_TEXTURED = 0.1


@dataclass(frozen=True)
class Speeds:
    """One step's, by cell."""

    cells: Floats
    """NaN where the picture is plain."""
    broad: Floats
    """Without small things that move by themselves."""
    unearned: str | None

    @classmethod
    def of(cls, shifts: Floats, seconds: float, unearned: str | None) -> "Speeds":
        speeds = np.hypot(shifts[..., 0], shifts[..., 1]) / np.float32(SHORT_SIDE * seconds)
        speeds[speeds < STILL] = 0
        return cls(speeds, ndimage.median_filter(np.nan_to_num(speeds), _WINDOW, mode="mirror"), unearned)

    def fastest(self) -> float:
        return float(np.quantile(self.broad, 1 - FASTEST_SHARE))

    def within(self, region: Mask) -> float:
        """Either most of a region moves, however small it is, or a broad part of it does."""
        textured = region & ~np.isnan(self.cells)
        plain = np.zeros(max(0, int(np.ceil(_MIN_TEXTURED * region.sum())) - textured.sum()))
        most, parts = (np.append(field[textured], plain) for field in (self.cells, self.broad))
        return float(max(np.median(most), parts.mean()))


def steady_speeds(steps: Sequence[Step], durations: Sequence[float]) -> list[Speeds]:
    found = [
        Speeds.of(step.shifts - unsteady.astype(np.float32), seconds, step.unearned)
        for step, seconds, unsteady in zip(steps, durations, shake(steps, durations), strict=True)
    ]
    still = np.zeros_like(found[0].cells)
    jumped = jumps([speeds.fastest() for speeds in found], durations)
    return [Speeds(still, still, "jump") if jump else speeds for speeds, jump in zip(found, jumped, strict=True)]


def background_of(subject: Mask) -> Mask:
    """Flow spills over a moving outline, so a margin belongs to neither side."""
    return np.asarray(cv2.dilate(subject.view(np.uint8), np.ones((7, 7), np.uint8)) == 0)


def shake(steps: Sequence[Step], durations: Sequence[float]) -> NDArray[np.float64]:
    """The part of each step's camera shift that is off the camera's smooth course."""
    times = np.cumsum([0, *durations])
    path = np.cumsum([(0, 0), *(step.camera for step in steps)], axis=0)
    shots = np.cumsum([0, *(step.unearned is not None for step in steps)])
    off_course = np.zeros_like(path)
    for index, time in enumerate(times):
        near = np.arange(max(0, index - 8), min(len(times), index + 9))
        near = near[shots[near] == shots[index]]
        if len(near) > 2:
            weights = np.exp(-(((times[near] - time) / _SHAKE_SECONDS) ** 2) / 4)
            off_course[index] = path[index] - np.polyfit(times[near] - time, path[near], 1, w=weights)[1]
    reach = np.linalg.norm(off_course, axis=1, keepdims=True)
    return np.diff(off_course * _MAX_SHAKE / np.maximum(reach, _MAX_SHAKE), axis=0)


def jumps(speeds: Sequence[float], durations: Sequence[float]) -> list[bool]:
    """Motion lasts. A step far faster than all around it is a cut between two like pictures."""
    around = ([*speeds[max(0, n - 2) : n], *speeds[n + 1 : n + 3]] for n in range(len(speeds)))
    return [
        speed > 0 and (seconds > _LONGEST_STEP or speed > _JUMP_RATIO * max(others, default=speed))
        for speed, seconds, others in zip(speeds, durations, around, strict=True)
    ]

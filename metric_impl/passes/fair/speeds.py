"""From each step's shifts to speeds, without what only looks like motion: shake, marks and jumps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metric_impl.networks.interfaces import Floats, Mask
from metric_impl.passes.fair.standard import SHORT_SIDE
from metric_impl.passes.fair.steps import LONGEST_HOLD, Step

STILL = 0.004
"""Anything slower, about a pixel a second, is taken for an encoder's noise."""
# In cells. What fills less than half of such a square is a mark, not a part of the scene.
_MARK_WINDOW = 9
# In cells. Flow spills over a moving outline, so this much around the subject is not background.
_MARGIN = 3
# A region's plain cells are left out of it, unless less than this share would remain.
_MIN_TEXTURED = 0.1
# Over so many steps, the distance covered as a share of the path: from jitter to travel.
_TRAVEL_STEPS, _STRAIGHTNESS = 9, (0.4, 0.7)
# How many pixels shake takes the camera off its course at most, and over how many seconds it averages out.
_MAX_SHAKE, _SHAKE_SECONDS = 4.0, 0.25
# A jump is this many times as fast as each of so many steps on either side.
_JUMP_RATIO, _JUMP_NEIGHBOURS = 4, 3


class Speeds:
    """One step's, in short sides a second."""

    def __init__(self, step: Step) -> None:
        self._velocities = (step.shifts - step.shake) / np.float32(SHORT_SIDE * step.seconds)
        self._textured = ~np.isnan(step.shifts[..., 0])
        self._without_marks = _local_median(_speed(np.nan_to_num(self._velocities)))

    def fastest(self) -> float:
        """What 5 % of the picture reaches. A smaller subject, whose flow is less sure, counts by half."""
        broad, small = np.quantile(self._without_marks, (0.95, 0.99))
        return float(max(broad, small / 2))

    def within(self, region: Mask) -> tuple[Floats, float]:
        """The velocity of the region as a whole, and the mean speed of its parts."""
        textured = region & self._textured
        still = max(0, math.floor(_MIN_TEXTURED * region.sum()) + 1 - textured.sum())
        velocities = np.pad(self._velocities[textured], ((0, still), (0, 0)))
        return np.median(velocities, axis=0), float(self._without_marks[textured].sum() / len(velocities))


def region_speeds(steps: Sequence[Step], regions: Sequence[Mask]) -> list[float]:
    """A region moves if parts of it do, or if it gets somewhere as a whole.

    Only the second is open to a subject as small as a mark, and a mark that jitters gets nowhere.
    """
    wholes, parts = zip(*map(Speeds.within, map(Speeds, steps), regions), strict=True)
    windows = sliding_window_view(np.array(wholes), min(_TRAVEL_STEPS, len(wholes)), axis=0)
    straightness = _speed(windows.mean(axis=2)) / np.linalg.norm(windows, axis=1).mean(axis=1).clip(STILL)
    centred = (np.arange(len(wholes)) - _TRAVEL_STEPS // 2).clip(0, len(windows) - 1)
    travel = _speed(np.array(wholes)) * np.interp(straightness[centred], _STRAIGHTNESS, (0, 1))
    return [float(speed) for speed in np.maximum(travel, parts)]


def background_of(subject: Mask) -> Mask:
    return np.asarray(cv2.dilate(subject.view(np.uint8), np.ones((2 * _MARGIN + 1,) * 2, np.uint8)) == 0)


def without_jumps(steps: Sequence[Step]) -> Iterator[Step]:
    """Motion lasts. A change after a long hold, or far faster than all around it, is a jump cut."""
    speeds = [Speeds(step).fastest() for step in steps]
    for index, (step, speed) in enumerate(zip(steps, speeds, strict=True)):
        start, stop = max(0, index - _JUMP_NEIGHBOURS), index + _JUMP_NEIGHBOURS + 1
        around = speeds[start:index] + speeds[index + 1 : stop]
        lone = speed > _JUMP_RATIO * max(around, default=speed)
        slide = step.seconds > LONGEST_HOLD and step.flow.any()
        yield step.voided("jump") if lone or slide else step


def without_shake(steps: Sequence[Step]) -> Iterator[Step]:
    """Moves the camera back towards a smooth course. Steady motion is left as it is."""
    times = np.cumsum([0, *(step.seconds for step in steps)])
    path = np.cumsum([(0, 0), *(step.camera for step in steps)], axis=0)
    shots = np.cumsum([0, *(step.unearned is not None for step in steps)])
    off_course = np.zeros_like(path)
    for index, time in enumerate(times):
        near = np.arange(*np.searchsorted(times, (time - 3 * _SHAKE_SECONDS, time + 3 * _SHAKE_SECONDS)))
        near = near[shots[near] == shots[index]]
        if len(near) > 2:
            weights = np.exp(-(((times[near] - time) / _SHAKE_SECONDS) ** 2) / 4)
            off_course[index] = path[index] - np.polyfit(times[near] - time, path[near], 1, w=weights)[1]
    off_course *= _MAX_SHAKE / np.linalg.norm(off_course, axis=1, keepdims=True).clip(_MAX_SHAKE)
    for step, shake in zip(steps, np.diff(off_course, axis=0).astype(np.float32), strict=True):
        yield step if step.unearned else replace(step, shake=shake)


def _speed(velocities: Floats) -> Floats:
    speeds = np.linalg.norm(velocities, axis=-1)
    return np.where(speeds < STILL, np.float32(0), speeds)


def _local_median(field: Floats) -> Floats:
    """Several times quicker than SciPy's filter; OpenCV's takes only bytes at this size."""
    windows = sliding_window_view(np.pad(field, _MARK_WINDOW // 2, "reflect"), (_MARK_WINDOW,) * 2)
    return np.sort(windows.reshape(*field.shape, -1))[..., _MARK_WINDOW**2 // 2]

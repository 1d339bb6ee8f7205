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
# How many pixels shake takes the camera off its course at most, and over how many seconds it averages out.
_MAX_SHAKE, _SHAKE_SECONDS = 4.0, 0.25
# A jump is this many times as fast as each of so many steps on either side.
_JUMP_RATIO, _JUMP_NEIGHBOURS = 4, 3


class Speeds:
    """One step's, by cell, in short sides a second."""

    def __init__(self, step: Step) -> None:
        self._cells = np.linalg.norm(step.shifts, axis=2) / np.float32(SHORT_SIDE * step.seconds)
        self._cells[self._cells < STILL] = 0
        self._without_marks = _local_median(np.nan_to_num(self._cells))

    def fastest(self) -> float:
        """What 5 % of the picture reaches. A smaller subject, whose flow is less sure, counts by half."""
        broad, small = np.quantile(self._without_marks, (0.95, 0.99))
        return float(max(broad, small / 2))

    def within(self, region: Mask) -> float:
        """Either most of a region moves, however small it is, or a part of it that is larger than a mark."""
        textured = region & ~np.isnan(self._cells)
        plain = np.zeros(max(0, math.ceil(_MIN_TEXTURED * region.sum()) - textured.sum()))
        most, parts = (np.append(field[textured], plain) for field in (self._cells, self._without_marks))
        return float(max(np.median(most), parts.mean()))


def background_of(subject: Mask) -> Mask:
    return np.asarray(cv2.dilate(subject.view(np.uint8), np.ones((2 * _MARGIN + 1,) * 2, np.uint8)) == 0)


def without_jumps(steps: Sequence[Step]) -> Iterator[Step]:
    """Motion lasts. A change after a long hold, or far faster than all around it, is a jump cut."""
    speeds = [Speeds(step).fastest() for step in steps]
    for index, (step, speed) in enumerate(zip(steps, speeds, strict=True)):
        around = speeds[max(0, index - _JUMP_NEIGHBOURS) : index] + speeds[index + 1 :][:_JUMP_NEIGHBOURS]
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
        yield step if step.unearned else replace(step, shifts=step.shifts - shake, camera=step.camera - shake)


def _local_median(field: Floats) -> Floats:
    """Several times quicker than SciPy's filter; OpenCV's takes only bytes at this size."""
    windows = sliding_window_view(np.pad(field, _MARK_WINDOW // 2, "reflect"), (_MARK_WINDOW,) * 2)
    return np.sort(windows.reshape(*field.shape, -1))[..., _MARK_WINDOW**2 // 2]

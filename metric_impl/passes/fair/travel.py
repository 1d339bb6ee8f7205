"""From each step's shifts to the speeds that count: those of motion that goes somewhere."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.networks.interfaces import Floats, Mask
from metric_impl.passes.fair.records import Unearned
from metric_impl.passes.fair.standard import SHORT_SIDE
from metric_impl.passes.fair.steps import CELL, Step, pull_back

STILL = 0.004
"""Anything slower, about a pixel a second, is taken for an encoder's noise."""
# The seconds that a track spans, and the most of them that a step fills, since slow rates need several too.
_TRACK_SECONDS, _LONGEST_STEP = 1.0, 1 / 6
# Each of these ranges leads from no credit to full credit. A track's distance as a share of its path:
_HEADWAY = 0.1, 0.9
# Jitter makes some headway by chance. So a track must be nearly straight, or each shift like the one before.
_STRAIGHT, _STEADY = (0.6, 0.9), (0.0, 0.4)
# The mean fit along a track. Flow finds some in grain and between unrelated pictures.
_BORNE_OUT = 0.35, 0.55
# The mean fit in a square of so many cells. Where flow keeps failing, what it does find is chance.
_LEGIBLE, _SQUARE = (0.44, 0.52), (25, 25)
# A shift counts for at most this many times the longest other one of its track. More is a jump.
# So is a whole step that is as many times as fast as each of so many on either side.
_JUMP, _NEIGHBOURS = 3, 3
# A step goes nowhere if less than this share of its speed counts.
_NOWHERE = 0.1
# In pixels a step. So much of the camera's jitter is removed first, or it would discredit slow motion.
_TREMOR = 2.0
# In cells: a mark with the flow that spills around it, and the square whose median speed surrounds it.
_MARK_AREA, _MARK_WINDOW = 70, 21
# In cells. Flow spills over a moving outline, so this much around the subject is not background.
_MARGIN = 3
# A region's plain cells are left out of it, unless less than this share would remain.
_MIN_TEXTURED = 0.1
_LEVELS_AN_OCTAVE = 16


class Speeds:
    """One step's, by cell, in short sides a second."""

    def __init__(self, step: Step, pixels: NDArray[Any]) -> None:
        self._textured = step.textured
        speeds = cv2.medianBlur((pixels * step.textured / (SHORT_SIDE * step.seconds)).astype(np.float32), 3)
        self._with_marks = speeds * (speeds >= STILL)
        self.cells = _without_marks(self._with_marks)

    def fastest(self) -> float:
        """The mean from the 95th percentile to the 99th. A smaller subject, less sure, counts by half."""
        band = np.sort(self.cells, axis=None)[round(0.95 * self.cells.size) : round(0.99 * self.cells.size)]
        return float(max(band.mean(), band[-1] / 2))

    def within(self, region: Mask) -> float:
        """A region moves if parts of it do, or most of it. One as small as a mark needs the second."""
        textured = region & self._textured
        plain = max(0, int(_MIN_TEXTURED * region.sum()) + 1 - int(textured.sum()))
        parts, most = (np.pad(each[textured], (0, plain)) for each in (self.cells, self._with_marks))
        return float(max(parts.mean(), np.median(most)))


def travel(steps: Sequence[Step]) -> Iterator[tuple[Speeds, Unearned | None]]:
    """For each step, the speeds that count, and why not, if next to none do."""
    seen = [
        Speeds(step, np.hypot(*np.moveaxis(step.shifts.astype(np.float32), 2, 0))).fastest() for step in steps
    ]
    steps = [step.voided("nowhere") if _is_jump(seen, index) else step for index, step in enumerate(steps)]
    seconds = np.array([step.seconds for step in steps])
    ends = np.cumsum(spans := seconds.clip(max=_LONGEST_STEP))
    times, reach, margin = ends - spans / 2, _TRACK_SECONDS / 2, min(_TRACK_SECONDS, ends[-1]) / 2
    tremors = np.array(list(_tremors(steps, times)), np.complex64)[:, None, None]

    @lru_cache(maxsize=32)
    def field(index: int) -> tuple[Floats, Floats]:
        return steps[index].shifts.astype(np.float32), steps[index].fit.astype(np.float32)

    for index, time in enumerate(times):
        # Near an end of the clip the track keeps its length: half of one would not even out a shake.
        weights = _hann((times - np.clip(time, margin, ends[-1] - margin)) / reach).astype(np.float32)
        first, last = np.flatnonzero(weights)[[0, -1]]
        near, own = slice(first, last + 1), index - first
        fields = [field(each) for each in range(first, last + 1)]
        shifts, fits = _tracks(fields, own)
        legible = _legible([fit for _, fit in fields], [step.textured for step in steps[near]], weights[near])
        # Between cuts that follow each other so closely, what matches is chance.
        legible *= [why for why, _ in groupby(step.unearned for step in steps[near])].count("cut") < 2
        counted = Speeds(steps[index], legible * _counted(shifts - tremors[near], fits, weights[near], own))
        nowhere = max(counted.fastest(), STILL) < _NOWHERE * seen[index]
        yield counted, steps[index].unearned or ("nowhere" if nowhere else None)


def background_of(subject: Mask) -> Mask:
    return np.asarray(cv2.dilate(subject.view(np.uint8), np.ones((2 * _MARGIN + 1,) * 2, np.uint8)) == 0)


def _is_jump(speeds: list[float], index: int) -> bool:
    around = speeds[max(0, index - _NEIGHBOURS) : index] + speeds[index + 1 : index + 1 + _NEIGHBOURS]
    return speeds[index] > _JUMP * max([STILL, *around])


def _tremors(steps: Sequence[Step], times: NDArray[Any]) -> Iterator[complex]:
    """How far the camera's shift in each step is from a steady one, if that is little."""
    cameras = np.array([complex(*step.camera) for step in steps])
    seconds = np.array([step.seconds for step in steps])
    for camera, length, time in zip(cameras, seconds, times, strict=True):
        weights = _hann(2 * (times - time) / _TRACK_SECONDS) * (cameras != 0)
        tremor = camera - length * (weights @ cameras) / (weights @ seconds + 1e-9)
        yield tremor * _TREMOR / max(_TREMOR, abs(tremor)) if camera else 0


def _tracks(fields: Sequence[tuple[Floats, Floats]], own: int) -> tuple[NDArray[np.complex64], Floats]:
    """The shift, as x + iy, and the fit in each step of what is in each cell at step `own`."""
    shifts, fits = (np.array(each) for each in zip(*fields, strict=True))

    def follow(step: int, offsets: Floats) -> None:
        shifts[step], fits[step] = (pull_back(each, offsets, cv2.INTER_NEAREST) for each in fields[step])

    ahead, behind = np.zeros_like(shifts[own]), np.zeros_like(shifts[own])
    for later in range(own + 1, len(fields)):
        ahead += shifts[later - 1] / CELL
        follow(later, ahead)
    for earlier in range(own - 1, -1, -1):
        # Flow points forwards, so where a point came from is guessed by its next shift, and then corrected.
        guess = shifts[earlier + 1] / CELL
        behind -= (guess + pull_back(fields[earlier][0], behind - guess, cv2.INTER_NEAREST) / CELL) / 2
        follow(earlier, behind)
    return shifts.view(np.complex64)[..., 0], fits


def _counted(shifts: NDArray[np.complex64], fits: Floats, weights: Floats, own: int) -> Floats:
    """The length of each track's own shift, as far as the track earns it."""

    def mean(values: NDArray[Any], shares: Floats = weights) -> NDArray[Any]:
        return np.asarray(np.einsum("s,s...", shares / shares.sum(), values))

    lengths, pairs = np.abs(shifts), weights[1:] + weights[:-1]
    if len(lengths) == 1:
        return np.zeros_like(lengths[0], np.float32)
    headway = np.abs(mean(shifts)) / (mean(lengths) + 1e-6)
    energy = mean(lengths[1:] ** 2 + lengths[:-1] ** 2, pairs) / 2
    steadiness = mean((shifts[1:] * shifts[:-1].conj()).real, pairs) / (energy + 1e-6)
    sure = np.maximum(_ramp(headway, _STRAIGHT), _ramp(steadiness, _STEADY)) * _ramp(mean(fits), _BORNE_OUT)
    length = np.minimum(lengths[own], _JUMP * np.delete(lengths, own, axis=0).max(axis=0))
    return np.asarray(length * _ramp(headway, _HEADWAY) * sure, np.float32)


def _legible(fits: Sequence[Floats], textured: Sequence[Mask], weights: Floats) -> Floats:
    """By cell, the credit that its place earns. Tracks cannot tell, since they leave such places."""
    shares = np.array(textured) * (weights / weights.sum())[:, None, None]
    total, count = (cv2.blur(each.sum(axis=0), _SQUARE) + 0.01 for each in (shares * fits, shares))
    return _ramp(cv2.erode(total / count, np.ones(_SQUARE, np.uint8)), _LEGIBLE)


def _without_marks(speeds: Floats) -> Floats:
    """A small island that is twice as fast as what surrounds it gets the speed of that."""
    # OpenCV's median takes only bytes at this size.
    levels = cv2.convertScaleAbs(_LEVELS_AN_OCTAVE * np.log2(1 + speeds / STILL))
    around = STILL * (np.exp2(cv2.medianBlur(levels, _MARK_WINDOW) / _LEVELS_AN_OCTAVE) - 1)
    _, islands, facts, _ = cv2.connectedComponentsWithStats((speeds > 2 * around).view(np.uint8))
    return np.where((facts[:, cv2.CC_STAT_AREA] < _MARK_AREA)[islands], around, speeds).astype(np.float32)


def _hann(places: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.abs(places) < 1, np.cos(np.pi / 2 * places) ** 2, 0)


def _ramp(values: NDArray[Any], between: tuple[float, float]) -> NDArray[Any]:
    return np.asarray((values - between[0]) / (between[1] - between[0])).clip(0, 1)

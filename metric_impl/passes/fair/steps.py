"""What moved from one tick to the next: optical flow, kept only where the pictures bear it out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.flags import is_blank
from metric_impl.networks.interfaces import Floats, Frame, Mask
from metric_impl.passes.fair.records import Unearned
from metric_impl.passes.fair.standard import TICK, Sample

CELL = 4
"""Pixels on the side of a cell, the unit that motion is kept in."""
LONGEST_HOLD = 0.3
"""Seconds. A picture that stays for longer is a slide, not a frame of something that moves."""
# In grey levels: a repeated frame differs from the one before by no more than this in any cell,
# or by this share of the change before it.
_REPEAT_NOISE, _REPEAT_SHARE = 4, 0.2
# In squared grey levels. Fainter detail may be an encoder's own, and a smaller change may be grain.
_FAINTEST_DETAIL, _CLEAR_CHANGE = 0.5, 4
# A cell moves by itself if its flow leaves less than this share of the error that the camera's shift leaves.
_BETTER = 0.6
# Across a cut, flow matches less than this share of the textured cells.
_MIN_MATCHED = 0.25

Halves = NDArray[np.float16]


@dataclass(frozen=True)
class Step:
    """Shifts are in pixels, and by cell they are (rows, columns, xy), in half precision as all are held."""

    frame: int
    """Where it starts."""
    seconds: float
    flow: Halves
    """By cell, as it was found."""
    shifts: Halves
    """By cell, as far as the pictures bear it out. NaN where they are too plain to tell."""
    camera: Floats
    """The shift of the picture as a whole."""
    shake: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    """The part of the camera's shift that does not count."""
    unearned: Unearned | None = None

    def voided(self, why: Unearned) -> Self:
        still = np.zeros_like(self.flow)
        return replace(self, flow=still, shifts=still, camera=np.zeros(2, np.float32), unearned=why)


class Picture:
    """A sample that differs from the one before."""

    def __init__(self, sample: Sample, before: "Picture | None" = None) -> None:
        self.sample = sample
        self._levels: Floats = _cells(sample.grey)
        self._change: float = float(np.abs(self._levels - before._levels).max()) if before else 0.0

    def repeats(self, before: "Picture") -> bool:
        """An encoder goes on mending a frame that is repeated, the more so the more had just changed."""
        soon = self.sample.time - before.sample.time < 1.5 * TICK
        return self._change <= max(_REPEAT_NOISE, soon * _REPEAT_SHARE * before._change)

    @cached_property
    def detail(self) -> Floats:
        """Without the finest grain, which formats change, and the broad light, which flicker changes."""
        fine, broad = (cv2.GaussianBlur(self.sample.grey.astype(np.float32), (0, 0), s) for s in (1, 3))
        return np.asarray(fine - broad, np.float32)

    @cached_property
    def textured(self) -> Mask:
        return _local(np.square(self.detail)) > _FAINTEST_DETAIL

    @cached_property
    def blank(self) -> bool:
        return is_blank(self.sample.grey) or not self.textured.any()

    def compare(self, later: "Picture", flow: Floats) -> tuple[Floats, Mask]:
        """By cell: the squared error that the flow leaves, and whether the details correlate by over 0.6."""
        found = _pull_back(later.detail, flow)
        error = _local(np.square(self.detail - found))
        return error, error < 0.4 * _local(np.square(self.detail) + np.square(found))

    def polish(self, later: "Picture", flow: Floats) -> Floats:
        """By cell, after one Lucas–Kanade step. DIS alone is a tenth off on shifts of under a pixel."""
        error = self.detail - _pull_back(later.detail, flow)
        dy, dx = np.array(np.gradient(self.detail), np.float32)
        xx, xy, yy, ex, ey = (_local(each, 7) for each in (dx * dx, dx * dy, dy * dy, error * dx, error * dy))
        # Along an edge, or where the flow is far off, the pictures cannot correct it.
        doubt = 0.01 * (xx + yy) + _local(error * error, 7) + 1e-3
        xx, yy = xx + doubt, yy + doubt
        correction = np.dstack([yy * ex - xy * ey, xx * ey - xy * ex]) / (xx * yy - xy * xy)[..., None]
        return np.asarray(_cells(flow) + correction, np.float32)


class Trail:
    """Follows every pixel from a step's first picture through the later ones.

    Flow loses small, fast things over a whole step, and finds them over half of one.
    """

    def __init__(self, first: Picture) -> None:
        self.first = self.last = first
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._flow = np.zeros((*first.sample.grey.shape, 2), np.float32)
        self._velocity: Floats | None = None
        self._broken: Unearned | None = None

    def extend(self, picture: Picture) -> None:
        earlier, self.last = self.last, picture
        velocity, self._velocity = self._velocity, None
        if earlier.blank or picture.blank:
            self._broken = "blank"
            return
        seconds = np.float32(picture.sample.time - earlier.sample.time)
        guess = None if velocity is None or seconds > LONGEST_HOLD else velocity * seconds
        found = self._search.calc(earlier.sample.grey, picture.sample.grey, guess)  # type: ignore[arg-type]
        flow = np.asarray(found, np.float32)
        _, matched = earlier.compare(picture, flow)
        if matched[earlier.textured].mean() < _MIN_MATCHED:
            self._broken = self._broken or "cut"
            return
        self._flow += _pull_back(flow, self._flow)
        self._velocity = flow / seconds

    def close(self, time: float) -> tuple[Frame, Step]:
        """Ends the step, and starts the next from its last picture."""
        first, last = self.first, self.last
        flow = first.polish(last, self._flow)
        camera = np.median(flow[first.textured], axis=0) if first.textured.any() else np.zeros(2, np.float32)
        (error, _), (rigid_error, rigid) = first.compare(last, self._flow), first.compare(last, camera)
        explained = error + 0.1 * _FAINTEST_DETAIL < _BETTER * rigid_error
        # What moves fast also blurs and bends, so that no flow explains it well.
        own = explained | (~rigid & (rigid_error > _CLEAR_CHANGE))
        shifts = np.where(own[..., None], flow, camera).astype(np.float16)
        shifts[~first.textured] = np.nan
        step = Step(first.sample.frame, time - first.sample.time, flow.astype(np.float16), shifts, camera)
        why: Unearned | None = "blank" if first.blank else self._broken
        self.first, self._flow, self._broken = last, np.zeros_like(self._flow), None
        return first.sample.rgb, step.voided(why) if why else step


def find_steps(samples: Iterable[Sample]) -> Iterator[tuple[Frame, Step]]:
    """Each step with its first picture. A picture keeps the time at which it was first seen."""
    remaining = iter(samples)
    trail = Trail(opening := Picture(sample := next(remaining)))
    for sample in remaining:
        if not (picture := Picture(sample, trail.last)).repeats(trail.last):
            trail.extend(picture)
        if sample.on_tick and trail.last is not trail.first:
            yield trail.close(trail.last.sample.time)
    if trail.last is not trail.first:
        yield trail.close(trail.last.sample.time)
    elif trail.last is opening or sample.time - trail.last.sample.time > LONGEST_HOLD:
        yield trail.close(sample.time)


def _cells(image: NDArray[Any]) -> Floats:
    size = image.shape[1] // CELL, image.shape[0] // CELL
    means = cv2.resize(np.asarray(image, np.float32), size, interpolation=cv2.INTER_AREA)
    return np.asarray(means, np.float32)


def _pull_back(image: Floats, flow: Floats) -> Floats:
    """For each pixel, what the image shows where the flow leads."""
    shifts = np.ascontiguousarray(np.broadcast_to(flow, (*image.shape[:2], 2)))
    method = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    found = cv2.remap(image, shifts, None, method, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(found, np.float32)


def _local(image: Floats, window: int = 3) -> Floats:
    """By cell, the mean over a window of so many cells."""
    return np.asarray(cv2.GaussianBlur(_cells(image), (window, window), 0), np.float32)

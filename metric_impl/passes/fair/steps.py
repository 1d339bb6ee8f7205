"""What moved from one tick to the next: optical flow, and how far the pictures bear it out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.flags import best_view
from metric_impl.networks.interfaces import Floats, Frame, Mask
from metric_impl.passes.fair.records import Unearned
from metric_impl.passes.fair.standard import TICK, Grey, Sample, resized

CELL = 4
"""Pixels on the side of a cell, the unit that motion is kept in."""
# In grey levels: a repeated frame differs from the one before by no more than this in any cell,
# or by this share of the change before it.
_REPEAT_NOISE, _REPEAT_SHARE = 4, 0.2
# In squared grey levels. Fainter detail may be an encoder's own.
_FAINTEST_DETAIL = 0.5
# A cell moves by itself if its flow leaves less than this share of the error that the camera's shift leaves.
_BETTER = 0.9
# The share of a cell's detail that sampling between pixels changes.
_ROUNDING = 0.005
# A cell is matched where the details correlate by more than this.
_MATCHED = 0.6
# Shares of matched cells: below the first there is a cut, and below the second flow may have lost its way.
_CUT, _DOUBTFUL = 0.2, 0.5
# A loop has up to so many pictures, and its rounds differ by less than this share of a step's change.
_LOOP, _SAME_ROUND = 4, 0.25
_SEARCH_SIZE = 96, 96


@dataclass(frozen=True)
class Step:
    """Its arrays are by cell, and in half precision as all of a clip's are held."""

    frame: int
    """Where it starts."""
    seconds: float
    shifts: NDArray[np.float16]
    """In pixels: (rows, columns, xy)."""
    fit: NDArray[np.float16]
    """How well the details around a cell correlate with those that the flow leads to."""
    textured: Mask
    """The other cells are too plain to tell whether they move."""
    camera: Floats
    """The shift of the picture as a whole."""
    unearned: Unearned | None = None

    def voided(self, why: Unearned) -> Self:
        return replace(self, shifts=np.zeros_like(self.shifts), camera=0 * self.camera, unearned=why)


class Picture:
    def __init__(self, grey: Grey, blank: bool = False) -> None:
        self.grey = grey
        # Without the finest grain, which formats change, and the broad light, which flicker changes.
        fine, broad = (cv2.GaussianBlur(grey.astype(np.float32), (6 * s + 1,) * 2, s) for s in (1, 3))
        self.detail: Floats = np.asarray(fine - broad, np.float32)
        self.energy = _local(np.square(self.detail))
        self.textured: Mask = self.energy > _FAINTEST_DETAIL
        self.blank = blank or not self.textured.any()

    def compare(self, detail: Floats) -> tuple[Floats, Floats]:
        """By cell: the squared error that is left at the best contrast, and the fit from 0 to 1."""
        shared, energy = _local(self.detail * detail).clip(0), _local(np.square(detail)) + 1e-3
        return self.energy - shared**2 / energy, 2 * shared / (self.energy + energy)


class Match:
    """The flow between two pictures. Given a `view`, it is sought after that shift and zoom are undone."""

    def __init__(self, first: Picture, last: Picture, guess: Floats | None, view: Floats | None) -> None:
        if view is not None:
            last = Picture(pull_back(last.grey, view))
        flow = _search(first.grey, last.grey, guess)
        found = pull_back(last.detail, flow)
        shifts = _cells(flow) + _correction(first.detail, first.detail - found)
        error, fit = first.compare(found)
        self.textured = first.textured
        self.camera = np.median(shifts[self.textured], axis=0)
        rigid_error, _ = first.compare(pull_back(last.detail, self.camera))
        # What the camera takes out of the picture has only false matches.
        kept = _stays_in_view(np.broadcast_to(self.camera, shifts.shape))
        self.own = kept & (error + 0.1 * _FAINTEST_DETAIL + _ROUNDING * first.energy < _BETTER * rigid_error)
        self.shifts = np.where((self.own | ~self.textured)[..., None], shifts, self.camera)
        if view is not None:
            self.shifts = self.shifts + pull_back(_cells(view), self.shifts / CELL)
            self.textured = self.textured & _stays_in_view(self.shifts)
        self.matched = float((fit[self.textured] > _MATCHED).sum()) / max(1, int(self.textured.sum()))
        fits, counts = (cv2.blur(each * self.textured, (5, 5)) for each in (fit, np.float32(1)))
        self.fit = (fits + 1e-3) / (counts + 1e-3)


def find_steps(samples: Iterable[Sample], duration: float) -> Iterator[tuple[Frame, Step]]:
    """Each step with its first picture. A picture keeps the time at which it was first seen."""
    remaining = iter(samples)
    start = next(remaining)
    first, change, seconds = Picture(start.grey, start.blank), 0.0, 0.0
    velocities = np.zeros((*first.textured.shape, 2), np.float32)
    recent = [_cells(start.grey)]
    for sample in remaining:
        difference = float(np.abs((cells := _cells(sample.grey)) - recent[0]).max())
        # An encoder goes on mending a frame that is repeated, the more so the more had just changed.
        if difference <= max(_REPEAT_NOISE, (sample.time - start.time < 1.5 * TICK) * _REPEAT_SHARE * change):
            continue
        last, change, seconds = Picture(sample.grey, sample.blank), difference, sample.time - start.time
        step, sure = _step(start.frame, seconds, first, last, velocities * np.float32(seconds))
        recent = [cells, *recent[: _LOOP + 1]]
        step = replace(step, fit=step.fit * ~_looping(recent))
        velocities = step.shifts * sure[..., None] / np.float32(seconds)
        yield start.rgb, step
        start, first = sample, last
    # For as long as the one before it, the last picture is a frame of the motion. After that it is a still.
    if (held := duration - start.time - seconds) > TICK / 2:
        yield start.rgb, _still(start.frame, held, first, "blank" if first.blank else None)


def pull_back(image: NDArray[Any], flow: NDArray[Any], method: int = cv2.INTER_LINEAR) -> NDArray[Any]:
    """For each pixel, what the image shows where the flow leads."""
    if flow.ndim == 1:
        matrix, flags = np.column_stack([np.eye(2), flow]), method | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, image.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.remap(image, flow, None, method | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)


def _step(frame: int, seconds: float, first: Picture, last: Picture, guess: Floats) -> tuple[Step, Mask]:
    """Also gives the cells whose shifts are a safe guess for the next step. Wrong ones would live on."""
    if first.blank or last.blank:
        return _still(frame, seconds, first, "blank"), first.textured
    size = first.grey.shape[::-1]
    match = Match(first, last, np.asarray(cv2.resize(guess, size), np.float32), None)
    if match.matched < _DOUBTFUL:
        _, matrix = best_view(
            *(resized(each.grey, _SEARCH_SIZE).astype(np.float32) for each in (first, last))
        )
        places = np.dstack(list(np.indices(first.grey.shape))[::-1])
        view = places * (matrix[0, 0] - 1) + matrix[:, 2] * size / _SEARCH_SIZE
        again = Match(first, last, None, view.astype(np.float32))
        match = again if again.matched > match.matched + _CUT else match
    if match.matched < _CUT:
        return _still(frame, seconds, first, "cut"), first.textured
    shifts, fit = match.shifts.astype(np.float16), match.fit.astype(np.float16)
    sure = match.own & match.textured & (fit > _MATCHED)
    return Step(frame, seconds, shifts, fit, match.textured, match.camera), sure


def _looping(recent: list[Floats]) -> Mask:
    """The cells that go through a change that they have just been through. The latest picture is first."""

    def change(later: int, earlier: int) -> NDArray[Any]:
        return cv2.blur(cv2.absdiff(recent[later], recent[earlier]), (5, 5))

    rounds = [np.maximum(change(0, back), change(1, back + 1)) for back in range(2, len(recent) - 1)]
    now = change(0, 1)
    return np.asarray(np.min([now, *rounds], axis=0) + 1 < _SAME_ROUND * now)


def _still(frame: int, seconds: float, picture: Picture, why: Unearned | None) -> Step:
    fit = np.ones(picture.textured.shape, np.float16)
    return Step(frame, seconds, np.dstack([0 * fit] * 2), fit, picture.textured, np.zeros(2, np.float32), why)


def _search(first: Grey, last: Grey, guess: Floats | None) -> Floats:
    """At half scale, and unrefined: `_correction` does that in less time."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    search.setVariationalRefinementIterations(0)
    return np.asarray(search.calc(first, last, guess), np.float32)  # type: ignore[arg-type]


def _correction(detail: Floats, error: Floats) -> Floats:
    """By cell, one Lucas–Kanade step. DIS alone is a tenth off on shifts of under a pixel."""
    dx, dy = (cv2.Sobel(detail, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    xx, xy, yy, ex, ey = (_local(each, 7) for each in (dx * dx, dx * dy, dy * dy, error * dx, error * dy))
    # Along an edge, or where the flow is far off, the pictures cannot correct it.
    doubt = 0.01 * (xx + yy) + _local(error * error, 7) + 1e-3
    xx, yy = xx + doubt, yy + doubt
    correction = np.dstack([yy * ex - xy * ey, xx * ey - xy * ex]) / (xx * yy - xy * xy)[..., None]
    return np.asarray(correction, np.float32)


def _stays_in_view(shifts: Floats) -> Mask:
    rows, columns = np.arange(len(shifts))[:, None], np.arange(shifts.shape[1])
    x, y = columns + shifts[..., 0] / CELL, rows + shifts[..., 1] / CELL
    return np.asarray((x > -1) & (y > -1) & (x < columns.size) & (y < rows.size))


def _cells(image: NDArray[Any]) -> Floats:
    # Without the odd pixels at the edges the ratio is whole, which takes OpenCV's quick path.
    whole = image[: image.shape[0] // CELL * CELL, : image.shape[1] // CELL * CELL]
    means = cv2.resize(np.asarray(whole, np.float32), None, None, 1 / CELL, 1 / CELL, cv2.INTER_AREA)
    return np.asarray(means, np.float32)


def _local(image: NDArray[Any], window: int = 3) -> Floats:
    """By cell, the mean over a window of so many cells."""
    return np.asarray(cv2.GaussianBlur(_cells(image), (window, window), 0), np.float32)

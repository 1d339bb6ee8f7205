"""Compares an input image with a frame, and finds where in the frame the image lies.

A placement is the image's left, top, right and bottom, in units of the frame's width and height.
Only texture is compared, so that a redrawn frame with other colours and details still matches.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.geometry import Region, Size, size_of

Plane = NDArray[np.float32]

# Frames are compared at about this many pixels a side.
COARSE, MEDIUM, FINE = 64, 128, 256
MAX_ZOOM = 2.5
_ZOOM_STEP = 1.05
_MIN_OVERLAP = 8
# In grey levels: fainter texture is mostly codec noise and is not amplified.
_NOISE = 1.5
# Grey levels by which a row or column of padding may vary.
_PADDING_RANGE = 8


class Registration:
    def __init__(self, image: NDArray[np.uint8], frame: NDArray[np.uint8]) -> None:
        self.sizes = size_of(image), size_of(frame)
        self._image = _halvings(image)
        self._frame = _halvings(frame)
        self._aspect = frame.shape[1] / frame.shape[0]
        self._image_aspect = image.shape[1] / image.shape[0]
        self._views = {side: _shrink(self._frame, self._size(side)) for side in (COARSE, MEDIUM, FINE)}

    def correlation(self, placement: Region, side: int) -> float:
        """From -1 to 1, over the part of the frame that the image covers."""
        return float(self._agreement(placement, side).sum())

    def spread(self, placement: Region) -> float:
        """The share of the frame that the correlation rests on: small where one outline makes all of it."""
        agreement = np.abs(self._agreement(placement, COARSE))
        return float(agreement.sum() ** 2 / max(np.square(agreement).sum(), 1e-12) / COARSE**2)

    def unpadded(self) -> Region:
        """The frame without the bars of one colour along its edges."""
        view = self._views[FINE]
        left, top, right, bottom = map(_bar_share, (view.T, view, view.T[::-1], view[::-1]))
        return left, top, 1 - right, 1 - bottom

    def search(self, region: Region) -> Region:
        """The best crop of the image, at any zoom up to `MAX_ZOOM`, to fill that region of the frame."""
        width, height = self._size(COARSE)
        left, top, right, bottom = (round(e * s) for e, s in zip(region, (width, height) * 2, strict=True))
        if min(right - left, bottom - top) < _MIN_OVERLAP:
            return region
        template = _without_stripes(_texture(self._views[COARSE][top:bottom, left:right]))
        aspect = self._image_aspect * (width / height) / self._aspect
        covering = max(bottom - top, (right - left) / aspect)
        found = []
        for step in range(int(math.log(MAX_ZOOM, _ZOOM_STEP)) + 2):
            w, h = round(covering * _ZOOM_STEP**step * aspect), round(covering * _ZOOM_STEP**step)
            scores = cv2.matchTemplate(_texture(_shrink(self._image, (w, h))), template, cv2.TM_CCORR_NORMED)
            _, score, _, (x, y) = cv2.minMaxLoc(scores)
            x, y = left - x, top - y
            found.append((score, (x / width, y / height, (x + w) / width, (y + h) / height)))
        return max(found)[1]

    def refine(self, placement: Region, side: int, steps: int) -> Region:
        """Moves the four edges by Gauss-Newton steps until the textures agree."""
        for _ in range(steps):
            overlap = self._overlap(placement, side)
            if overlap is None:
                break
            image, frame, (xs, ys) = _texture(overlap[0]), _texture(overlap[1]), overlap[2]
            dy, dx = np.gradient((image + frame) / 2)
            terms = np.stack([dx * (1 - xs), dy * (1 - ys), dx * xs, dy * ys]).reshape(4, -1)
            # The damping holds still an edge that the picture says nothing about.
            normal = terms @ terms.T + np.eye(4) * 0.01
            moves = np.clip(np.linalg.solve(normal, terms @ (image - frame).ravel()), -2, 2)
            left, top, right, bottom = map(float, placement + moves / (self._size(side) * 2))
            placement = (left, top, right, bottom)
            if np.abs(moves).max() < 0.05:
                break
        return placement

    def _agreement(self, placement: Region, side: int) -> Plane:
        """Each pixel's part in the correlation."""
        overlap = self._overlap(placement, side)
        if overlap is None:
            return np.zeros(1, np.float32)
        image, frame = (_without_stripes(_texture(plane)) for plane in overlap[:2])
        # The floor keeps two featureless pictures from matching on their rounding errors.
        return image * frame / max(float(np.linalg.norm(image) * np.linalg.norm(frame)), 1.0)

    def _size(self, side: int) -> Size:
        stretch = math.sqrt(self._aspect)
        return max(round(side * stretch), 1), max(round(side / stretch), 1)

    def _overlap(self, placement: Region, side: int) -> tuple[Plane, Plane, tuple[Plane, Plane]] | None:
        """Image and frame where both are, and each column's and row's place in the image from 0 to 1."""
        width, height = self._size(side)
        left, top, right, bottom = np.multiply(placement, (width, height) * 2)
        x0, y0 = max(math.ceil(left - 1e-3), 0), max(math.ceil(top - 1e-3), 0)
        x1, y1 = min(math.floor(right + 1e-3), width), min(math.floor(bottom + 1e-3), height)
        if min(x1 - x0, y1 - y0) < _MIN_OVERLAP:
            return None
        xs = ((np.arange(x0, x1) + 0.5 - left) / (right - left)).astype(np.float32)[None]
        ys = ((np.arange(y0, y1) + 0.5 - top) / (bottom - top)).astype(np.float32)[:, None]
        full_height, full_width = self._image[0].shape
        w, h = min(round(right - left), full_width), min(round(bottom - top), full_height)
        columns, rows = np.meshgrid(xs * w - 0.5, ys * h - 0.5)
        shrunk = _shrink(self._image, (w, h))
        image = cv2.remap(shrunk, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(image, np.float32), self._views[side][y0:y1, x0:x1], (xs, ys)


def _bar_share(lines: Plane) -> float:
    """The share of lines, from the first on, that have its colour throughout. 0 if all of them do."""
    return float(np.argmax(np.abs(lines - lines[0].mean()).max(1) > _PADDING_RANGE) / len(lines))


def _halvings(rgb: NDArray[np.uint8]) -> list[Plane]:
    """Grey copies, each half the size of the last, so that every later resize starts from a near size."""
    levels = [np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.float32)]
    while min(levels[-1].shape) >= 2 * COARSE:
        height, width = levels[-1].shape
        levels.append(_shrink(levels[-1:], (width // 2, height // 2)))
    return levels


def _shrink(levels: list[Plane], size: Size) -> Plane:
    larger = [level for level in levels if level.shape[1] >= size[0] and level.shape[0] >= size[1]]
    method = cv2.INTER_AREA if larger else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(larger[-1] if larger else levels[0], size, interpolation=method), np.float32)


def _texture(plane: Plane) -> Plane:
    """Band-passed, with local contrast evened out so that no single edge or logo decides a match."""
    band = _blur(plane, 1.0) - _blur(plane, 3.0)
    return np.asarray(band / np.sqrt(_blur(band * band, 4.0) + _NOISE**2), np.float32)


def _without_stripes(texture: Plane) -> Plane:
    """Unrelated scenes share horizons and black bars, so whole rows and columns count for nothing."""
    centred = texture - texture.mean(0)
    return np.asarray(centred - centred.mean(1, keepdims=True), np.float32)


def _blur(plane: Plane, sigma: float) -> Plane:
    taps = 2 * round(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(plane, (taps, taps), sigma), np.float32)

"""From small logits to a full-size mask, at a cost that follows the object's size and not the frame's."""

import numpy as np
from numpy.typing import NDArray


def positive_when_enlarged(logits: NDArray[np.float32], height: int, width: int) -> NDArray[np.bool_]:
    """Where the bilinear resize of (N, rows, columns) is above zero, as with `align_corners=False`."""
    masks = np.zeros((len(logits), height, width), np.bool_)
    for small, mask in zip(logits, masks, strict=True):
        if not (positive := small > 0).any():
            continue
        columns, left, right, across = _taps(positive.any(axis=0), width)
        rows, above, below, down = _taps(positive.any(axis=1), height)
        wide = np.ascontiguousarray(small[:, left] * (1 - across) + small[:, right] * across)
        # Only pixels between two rows of unlike sign need the blend.
        box, inside = mask[rows, columns], wide > 0
        np.logical_and(inside[above], inside[below], out=box)
        y, x = np.divmod(np.flatnonzero(inside[above] != inside[below]), max(1, box.shape[1]))
        box[y, x] = wide[above[y], x] * (1 - down[y]) + wide[below[y], x] * down[y] > 0
    return masks


def _taps(
    positive: NDArray[np.bool_] | np.bool_, length: int
) -> tuple[slice, NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """Along one axis: the pixels that read a positive cell, their two cells and the second's share."""
    cells = np.flatnonzero(positive)
    scale = np.float32(positive.size / length)
    position = np.maximum(scale * (np.arange(length, dtype=np.float32) + 0.5) - 0.5, 0)
    first = position.astype(np.intp)
    second = np.minimum(first + 1, positive.size - 1)
    span = slice(np.searchsorted(second, cells[0]), np.searchsorted(first, cells[-1], "right"))
    return span, first[span], second[span], (position - first).astype(np.float32)[span]

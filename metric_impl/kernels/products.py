"""Small matrix products on strided arrays, and the arithmetic of Winograd's method, which is made of them.

A library's products would each need a copy before and after, and would take their operands through memory
between steps that here stay in the cache.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from metric_impl.kernels.compiling import compiled, kernel
from metric_impl.kernels.lanes import WIDTH, product_block
from metric_impl.kernels.threads import buffer

Floats = NDArray[np.float32]
Strips = NDArray[np.int64]
"""For each row of tiles, its frame and its top row."""

_TALL_6, _TALL_2, _TALL_1 = (product_block(rows, tall=True) for rows in (6, 2, 1))
_WIDE_6, _WIDE_2, _WIDE_1 = (product_block(rows, tall=False) for rows in (6, 2, 1))


class Transform(NamedTuple):
    """outputs @ ((filters @ g) * (inputs @ d)) correlates m + 2 values d with 3 values g."""

    inputs: Floats
    filters: Floats
    outputs: Floats


@compiled
def multiply(left: NDArray[Any], right: NDArray[Any], out: Floats, start: Floats | None) -> None:
    """out = left @ right + start, for `WIDTH` columns. Integers stand for pairs of bfloat16."""
    rows = len(left)
    for row in range(0, rows - 5, 6):
        _TALL_6(left, right, out, start, None, row, 0)
    for row in range(rows - rows % 6, rows - 1, 2):
        _TALL_2(left, right, out, start, None, row, 0)
    if rows % 2:
        _TALL_1(left, right, out, start, None, rows - 1, 0)


@compiled
def _transform(left: Floats, right: Floats, out: Floats, bias: Floats | None, floor: float | None) -> None:
    """out = max(left @ right + bias, floor), for few rows and at least `WIDTH` columns."""
    for start in range(0, right.shape[1], WIDTH):
        # The last block may overlap the one before it.
        column, rows = min(start, right.shape[1] - WIDTH), len(left)
        for row in range(0, rows - 5, 6):
            _WIDE_6(left, right, out, bias, floor, row, column)
        for row in range(rows - rows % 6, rows - 1, 2):
            _WIDE_2(left, right, out, bias, floor, row, column)
        if rows % 2:
            _WIDE_1(left, right, out, bias, floor, rows - 1, column)


def combine(matrix: Floats, sources: Tensor, targets: Tensor, bias: Tensor | None = None) -> None:
    """targets[i] = Σ matrix[i, k] · sources[k] + bias, for (…, …, channels) that do not overlap."""
    terms, *shape, channels = sources.shape
    added = _added(bias, sources)
    assert (*targets.shape, matrix.shape[1], channels >= WIDTH) == (
        len(matrix),
        *shape,
        channels,
        terms,
        True,
    )
    _combine(matrix, _array(sources), _array(targets), added)


def _added(bias: Tensor | None, like: Tensor) -> Floats:
    assert bias is None or bias.shape == like.shape[-1:]
    return np.zeros(like.shape[-1], np.float32) if bias is None else _array(bias)


def _array(tensor: Tensor) -> Floats:
    assert (tensor.dtype, tensor.stride(-1)) == (torch.float32, 1)
    return tensor.numpy()


@kernel
def _combine(matrix: Floats, sources: Floats, targets: Floats, bias: Floats) -> None:
    for a in range(sources.shape[1]):
        for b in range(sources.shape[2]):
            _transform(matrix, sources[:, a, b], targets[:, a, b], bias, None)


def read_strips(matrix: Floats, frames: Tensor, strips: Strips, lines: Tensor) -> None:
    """lines[i] = matrix @ strip i with its border, which is zero outside the frame."""
    *_, width, channels = frames.shape
    assert (*lines.shape[:2], lines.shape[3]) == (len(strips), len(matrix), channels)
    assert channels >= WIDTH
    lines[:, :, 0], lines[:, :, width + 1 :] = 0, 0
    _read_strips(matrix, _array(frames), strips, _array(lines))


@kernel
def _read_strips(matrix: Floats, frames: Floats, strips: Strips, lines: Floats) -> None:
    for strip in range(len(strips)):
        frame, above = frames[strips[strip, 0]], strips[strip, 1] - 1
        rows = frame[max(above, 0) : above + len(matrix)]
        inside = matrix[:, int(above < 0) :][:, : len(rows)]
        for column in range(rows.shape[1]):
            _transform(inside, rows[:, column], lines[strip, :, column + 1], None, None)


def write_strips(
    matrix: Floats, lines: Tensor, strips: Strips, frames: Tensor, bias: Tensor | None, relu: bool
) -> None:
    """Strip i = matrix @ lines[i] + bias, as far as it lies inside the frame."""
    assert lines.shape[:2] == (len(strips), matrix.shape[1])
    _write_strips(
        matrix, _array(lines), strips, _array(frames), _added(bias, frames), 0.0 if relu else -np.inf
    )


@kernel
def _write_strips(
    matrix: Floats, lines: Floats, strips: Strips, frames: Floats, bias: Floats, floor: float
) -> None:
    for strip in range(len(strips)):
        rows = frames[strips[strip, 0], strips[strip, 1] :][: len(matrix)]
        for column in range(rows.shape[1]):
            points = lines[strip, :, column, : len(bias)]
            if len(bias) >= WIDTH:
                _transform(matrix[: len(rows)], points, rows[:, column], bias, floor)
                continue
            for row, channel in np.ndindex(len(rows), len(bias)):
                total = bias[channel]
                for point in range(len(points)):
                    total += matrix[row, point] * points[point, channel]
                rows[row, column, channel] = np.maximum(total, floor)


def convolve_lines(
    lines: Tensor, weight: Tensor, results: Tensor, rows: Transform, columns: Transform
) -> None:
    """All that lies between the two transforms along rows. `results` may be `lines`.

    Both are strips × row points × padded columns × channels. `weight` is 3 × blocks × 3 × in × `WIDTH`.
    """
    (strips, _, length, inputs), blocks = lines.shape, weight.shape[1]
    across, spare = divmod(length - 2, len(columns.outputs))
    assert (weight.shape, spare, inputs >= WIDTH) == ((3, blocks, 3, inputs, WIDTH), 0, True)
    assert (*results.shape, lines.shape[1]) == (*lines.shape[:3], blocks * WIDTH, len(rows.filters))
    scratch = (
        buffer("tiles", len(columns.inputs), strips * across, inputs),
        filters := buffer("filters", 4, inputs * WIDTH),
        filters[3].view(inputs, WIDTH),
        # An odd count, so that a tile's points fall in different cache sets.
        buffer("products", len(columns.inputs), strips * across | 1, WIDTH),
    )
    arrays = (tensor.numpy() for tensor in (lines, weight.flatten(3), results, *scratch))
    _convolve_lines(rows.filters, *columns, *arrays)


@kernel
def _convolve_lines(
    row_filters: Floats,
    to_points: Floats,
    column_filters: Floats,
    from_points: Floats,
    lines: Floats,
    weight: Floats,
    results: Floats,
    tiles: Floats,
    filters: Floats,
    last_filter: Floats,
    products: Floats,
) -> None:
    size, count = len(from_points), tiles.shape[1]
    across = count // len(lines)
    for row in range(len(row_filters)):
        for tile in range(count):
            source = lines[tile // across, row, tile % across * size :]
            _transform(to_points, source, tiles[:, tile], None, None)
        for block in range(weight.shape[1]):
            for tap in range(3):
                _transform(row_filters[row : row + 1], weight[:, block, tap], filters[tap:], None, None)
            for point in range(size + 2):
                _transform(column_filters[point : point + 1], filters, filters[3:], None, None)
                multiply(tiles[point], last_filter, products[point], None)
            for tile in range(count):
                target = results[tile // across, row, tile % across * size :, block * WIDTH :]
                _transform(from_points, products[:, tile], target, None, None)

"""3 × 3 and 3 × 3 × 3 convolutions on a CPU by Winograd's method, in float32 with zero padding.

F(m, 3) gets m outputs along one axis from m + 2 products instead of 3m. The axes nest: time
around rows around columns. Filters are transformed as they are needed and never stored, because
all of them would take 19 times the weights' memory. Activations are frames × rows × columns ×
channels. Reduced precision would not survive these transforms.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.kernels import layers
from metric_impl.kernels.lanes import WIDTH
from metric_impl.kernels.products import Transform, combine, convolve_lines, read_strips, write_strips
from metric_impl.kernels.threads import Workers, buffer

Prepare = Callable[[Tensor, Tensor], object]
"""Writes a piece of the input, perhaps normalised and activated, to the second tensor."""
Strip = tuple[int, int]
"""One row of tiles: its frame and its top row."""

# Where F(m, 3) interpolates, besides infinity: short binary fractions that keep rounding errors small.
# Larger tiles save products and lose accuracy.
POINTS = {
    2: (0, 1, -1),
    4: (0, 5 / 8, -5 / 8, 25 / 16, -25 / 16),
    5: (5 / 16, -5 / 16, 7 / 8, -7 / 8, 7 / 4, -7 / 4),
    6: (0, 1 / 2, -1 / 2, 1, -1, 2, -2),
}
# The values, of one frame in each tile, that go through a transform along time together.
TIME_RUN = 98304
# The most that is held transformed along time.
PLANES_VALUES = 72 * 10**6
# Narrower layers have too few products to save.
MIN_CHANNELS = 64


class Filters(NamedTuple):
    weight: Tensor
    """From `arrange`."""
    bias: Tensor
    batch: int
    """How many tiles share a matrix product."""
    relu: bool = False


def arrange(weight: Tensor) -> Tensor:
    """Out × in × time × rows × columns → time × rows × blocks × columns × in × a block's outputs."""
    blocks: Tensor = F.pad(weight.movedim(0, -1), (0, -len(weight) % WIDTH)).unflatten(-1, (-1, WIDTH))
    return blocks.permute(1, 2, 4, 3, 0, 5).contiguous()


class Conv(nn.Module):
    """A 3 × 3 convolution of stride 1 on the calling thread, in place of an `layers.Conv`."""

    def __init__(self, weight: Tensor, bias: Tensor, relu: bool) -> None:
        super().__init__()
        self.filters = Filters(arrange(weight[:, :, None]), bias, batch=720, relu=relu)

    def forward(self, x: Tensor) -> Tensor:
        frames = x.permute(0, 2, 3, 1).contiguous()
        plane, out = _Plane(frames, self.filters), x.new_empty(*frames.shape[:3], len(self.filters.bias))
        [strips] = plane.split(1, whole_frames=True)
        plane.convolve(frames, self.filters.weight[0], self.filters.bias, out, strips, None)
        return out.permute(0, 3, 1, 2)


def replace_convolutions(model: nn.Module) -> None:
    """Every `layers.Conv` that Winograd's method makes faster."""
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if (
                isinstance(layer, layers.Conv)
                and (layer.weight.shape[2:], layer.stride) == ((3, 3), (1, 1))
                and min(layer.weight.shape[:2]) >= MIN_CHANNELS
            ):
                assert layer.bias is not None
                setattr(parent, name, Conv(layer.weight, layer.bias, layer.activation == "relu"))


def convolve_frames(
    x: Tensor, filters: Filters, out: Tensor, workers: Workers, prepare: Prepare | None = None
) -> None:
    """out = the 3 × 3 convolution of each frame of prepare(x). `out` may be `x` itself."""
    plane = _Plane(x, filters)
    parts = plane.split(workers.count, whole_frames=out.data_ptr() == x.data_ptr())
    workers.map(lambda part: plane.convolve(x, filters.weight[0], filters.bias, out, part, prepare), parts)


def add_convolved_volume(x: Tensor, filters: Filters, workers: Workers, prepare: Prepare) -> None:
    """x += the 3 × 3 × 3 convolution of prepare(x), for a filter that keeps the width."""
    assert x.is_contiguous()
    tile = _tile_size(len(x))
    frames_at_once = tile * max(1, PLANES_VALUES // ((tile + 2) * x[0].numel()))
    before = buffer("frame before", *x.shape[1:]).zero_()
    for start in range(0, len(x), frames_at_once):
        _add_slab(x[start:], min(frames_at_once, len(x) - start), before, tile, filters, workers, prepare)


def _add_slab(
    x: Tensor, frames: int, before: Tensor, tile: int, filters: Filters, workers: Workers, prepare: Prepare
) -> None:
    """Does the first `frames` of x. `before` holds the prepared frame ahead of them, and then their last."""
    _, height, width, channels = x.shape
    along_time, tiles = transform(tile), math.ceil(frames / tile)
    planes = buffer("planes", tile + 2, tiles, height, width, channels)
    # Odd, so that a run's frames fall in different cache sets.
    run = TIME_RUN // (tiles * channels) | 1
    arrays = (x[: frames + 1], before, planes)
    runs = list(zip(*(array.flatten(-3, -2).split(run, -2) for array in arrays), strict=True))
    plane = _Plane(planes[0], filters)

    def forward(job: tuple[Tensor, ...]) -> None:
        source, previous, target = job
        padded = buffer("run", tiles * tile + 2, *source.shape[1:])
        padded[0], padded[len(source) + 1 :] = previous, 0
        prepare(source, padded[1 : len(source) + 1])
        previous.copy_(padded[frames])
        combine(along_time.inputs, padded.unfold(0, tile + 2, tile).movedim(-1, 0), target)

    def convolve(job: tuple[int, Sequence[Strip]]) -> None:
        point, part = job
        weight = buffer("time filters", *filters.weight.shape[1:])
        taps, target = (tensor.view(-1, 1, 3, weight[0].numel()) for tensor in (filters.weight, weight))
        combine(along_time.filters[point : point + 1], taps, target)
        plane.convolve(planes[point], weight, None, planes[point], part, None)

    def backward(job: tuple[Tensor, ...]) -> None:
        target, _, source = job
        update = buffer("run", tiles, tile, *target.shape[1:])
        combine(along_time.outputs, source, update.transpose(0, 1), filters.bias)
        target[:frames].add_(update.flatten(0, 1)[:frames])

    parts = plane.split(math.ceil(workers.count / len(planes)), whole_frames=True)
    workers.map(forward, runs)
    workers.map(convolve, [(point, part) for point in range(len(planes)) for part in parts])
    workers.map(backward, runs)


@cache
def transform(tile: int) -> Transform:
    """Toom-Cook multiplication of polynomials, transposed."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[tile], terms, increasing=True), np.eye(terms)[-1]])

    matrices = np.linalg.inv(evaluation(tile + 2)).T, evaluation(3), evaluation(tile).T
    return Transform(*(np.ascontiguousarray(matrix, np.float32) for matrix in matrices))


def _tile_size(length: int) -> int:
    # Transforming the filters costs about as much as one more tile.
    return min(POINTS, key=lambda tile: (math.ceil(length / tile) + 1) * (tile + 2))


class _Plane:
    """The two-dimensional convolution of frames shaped like `x`, strip by strip."""

    def __init__(self, x: Tensor, filters: Filters) -> None:
        self.frames, self.height, self.width, self.inputs = x.shape
        self.padded_outputs = filters.weight.shape[2] * WIDTH
        self.relu = filters.relu
        self.tile_height, self.tile_width = _tile_size(self.height), _tile_size(self.width)
        self.rows, self.columns = transform(self.tile_height), transform(self.tile_width)
        self.tiles_across = math.ceil(self.width / self.tile_width)
        self.padded_width = self.tiles_across * self.tile_width + 2
        self.strips_at_once = max(1, filters.batch // self.tiles_across)

    def split(self, count: int, whole_frames: bool) -> list[Sequence[Strip]]:
        """Parts that can run side by side. In place, each would overwrite rows that its neighbour needs."""
        tops = range(0, self.height, self.tile_height)
        strips = [(frame, top) for frame in range(self.frames) for top in tops]
        length = (
            math.ceil(self.frames / count) * len(tops) if whole_frames else math.ceil(len(strips) / count)
        )
        return [strips[start : start + length] for start in range(0, len(strips), length)]

    def convolve(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        out: Tensor,
        part: Sequence[Strip],
        prepare: Prepare | None,
    ) -> None:
        padded_strips = self._read(x, part, prepare or (lambda source, target: target.copy_(source)))
        batch = math.ceil(len(part) / math.ceil(len(part) / self.strips_at_once))
        for start in range(0, len(part), batch):
            strips = np.array(part[start : start + batch], np.int64)
            # One buffer serves both when the width stays: each line is read before it is replaced.
            shape = len(strips), self.tile_height + 2, self.padded_width
            lines = buffer("lines", *shape, self.inputs)
            results = (
                lines
                if self.padded_outputs == self.inputs
                else buffer("results", *shape, self.padded_outputs)
            )
            if prepare is None and x.data_ptr() != out.data_ptr():
                read_strips(self.rows.inputs, x, strips, lines)
            else:
                for line in lines:
                    combine(self.rows.inputs, next(padded_strips)[:, None], line[:, None])
            convolve_lines(lines, weight, results, self.rows, self.columns)
            write_strips(self.rows.outputs, results, strips, out, bias, self.relu)

    def _read(self, x: Tensor, strips: Sequence[Strip], prepare: Prepare) -> Iterator[Tensor]:
        """Each strip with its border, in one buffer. Rows that two strips share are read only once."""
        padded = buffer("padded", self.tile_height + 2, self.padded_width, self.inputs).zero_()
        inside = padded[:, 1 : self.width + 1]
        for index, (frame, top) in enumerate(strips):
            if top == 0:
                kept = 1
                padded[0].zero_()
            elif index == 0:
                kept = 0
            else:
                kept = 2
                padded[:2] = padded[-2:]
            source = x[frame, top - 1 + kept : top + self.tile_height + 1]
            prepare(source, inside[kept : kept + len(source)])
            padded[kept + len(source) :].zero_()
            yield padded

"""How much work goes into one compiled call. No size here changes a result beyond rounding."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ChunkSizes:
    frame_bucket: int
    """Clips are padded to a multiple of this, so that similar lengths share compiled code."""
    feature_frames: int
    tracker_points: int
    """Queries × frames."""
    tracker_frames: int
    """Frames that are matched or correlated at once."""
    encoder_points: int
    """Support tracks × frames."""
    decoder_queries: int
    threads: int
    """Chunks in flight. On a CPU, one's serial steps then overlap with another's products."""


# A CPU wants activations that stay in its cache, and compiles a new length sooner than it computes padding.
CPU_CHUNKS = ChunkSizes(
    frame_bucket=1,
    feature_frames=1,
    tracker_points=1024,
    tracker_frames=1,
    encoder_points=1024,
    decoder_queries=16,
    threads=2,
)
GPU_CHUNKS = ChunkSizes(
    frame_bucket=8,
    feature_frames=8,
    tracker_points=32768,
    tracker_frames=152,
    encoder_points=65536,
    decoder_queries=512,
    threads=1,
)


def padded(array: NDArray[Any], multiple: int, axis: int = 0) -> NDArray[Any]:
    """Zeros appended along `axis`, up to a multiple."""
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths)


def chunks(array: NDArray[Any], limit: int) -> Iterator[NDArray[Any]]:
    """As few parts as `limit` allows, padded as little as gives them all one shape."""
    size = ceil(len(array) / ceil(len(array) / max(limit, 1)))
    return (padded(array[start : start + size], size) for start in range(0, len(array), size))

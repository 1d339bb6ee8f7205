"""What the evidence stages ask of a network, whichever engine runs it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Frame = NDArray[np.uint8]
"""Rows × columns × RGB."""
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]


class Network(Protocol):
    device: str
    """As torch names it: "cpu", "cuda:0"."""
    batch_divisor: int
    """Starts at 1 and doubles each time memory runs out; batches shrink by it."""


class FlowNetwork(Network, Protocol):
    min_side: int
    """The least height and width of an image."""

    def flows(self, images: Iterable["Tensor"]) -> Iterator["Tensor"]:
        """Float32 RGB images (3, H, W), 0 to 255, on `device` → one float32 field (2, H, W) a pair."""


class MaskTracker(Network, Protocol):
    def follow(self, frames: Iterable[Frame], frame_count: int, prompts: Sequence[Mask]) -> Iterator[Mask]:
        """The instances' masks (N, H, W) in each frame. `frames` may end before the clip's `frame_count`."""


class TrackNetwork(Network, Protocol):
    def track(self, frames: NDArray[np.uint8], queries_tyx: NDArray[np.int32]) -> tuple[Floats, Mask]:
        """Frames (T, 256, 256, 3) → positions (N, T, xy) in pixels and visibility (N, T)."""

    def reconstruct(self, support: Floats, visible: Mask, queries_txy: Floats) -> tuple[Floats, Floats]:
        """Support tracks (S, T, xy) in unit coordinates → tracks (Q, T, xy) and logits (Q, T, 2)."""


class PhyFpsNetwork(Network, Protocol):
    def log_fps(self, windows: Iterable[NDArray[np.uint8]]) -> Iterator[float]:
        """Windows (T, H, W, RGB) → the natural logarithm of each one's physical FPS."""

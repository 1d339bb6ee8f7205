"""Runs Chronometer over a stream of windows."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray

from metric_impl.kernels.precision import inference, operand_type
from metric_impl.kernels.transfer import upload
from metric_impl.kernels.volumes import Layers
from metric_impl.kernels.volumes_cpu import CpuLayers
from metric_impl.networks.chronometer.model import Tap, forward
from metric_impl.parameters import NetworkParameters
from metric_impl.weights.containers import used_shapes
from metric_impl.weights.tensors import Tensors

# Half of a 24 GB card, which the other networks share.
BATCH_BYTES = 12 * 10**9
# Four float32 activations of 128 channels are alive at once; a fifth allows for cuDNN's workspace.
BYTES_PER_PIXEL = 5 * 128 * 4
MAX_BATCH = 16


class Chronometer:
    """A `PhyFpsNetwork`. `plain` runs on a CPU what would run on a GPU."""

    def __init__(
        self, tensors: Tensors, parameters: NetworkParameters, device: str, plain: bool = False
    ) -> None:
        self.device = device
        self.batch_divisor = 1
        self._parameters = parameters
        self._plain = plain or torch.device(device).type != "cpu"
        weights = {name: torch.from_numpy(tensors[name]) for name in used_shapes("chronometer")}
        self.layers = (Layers if self._plain else CpuLayers)(weights, device)
        self.layers.operands = operand_type(parameters, device, torch.float16)

    def log_fps(self, windows: Iterable[NDArray[np.uint8]], tap: Tap = lambda *_: None) -> Iterator[float]:
        """The windows of one call must have one shape, and calls must not overlap."""
        remaining = iter(windows)
        with self.layers.running():
            for first in remaining:
                batch = np.stack([first, *islice(remaining, self.batch_size(first[..., 0].size) - 1)])
                yield from self._forward(upload(batch, self.device), tap)

    def _forward(self, windows: torch.Tensor, tap: Tap) -> list[float]:
        with inference(self._parameters, self.device):
            values: list[float] = forward(self.layers, windows, tap).tolist()
        if self.layers.operands == torch.float32 or all(map(math.isfinite, values)):
            return values
        # Float16 has TF32's mantissa but not its range, and weights that overflow it once will again.
        self.layers.operands = torch.float32
        return self._forward(windows, tap)

    def batch_size(self, window_pixels: int) -> int:
        fitting = min(MAX_BATCH, BATCH_BYTES // (window_pixels * BYTES_PER_PIXEL)) if self._plain else 1
        return max(1, fitting // self.batch_divisor)

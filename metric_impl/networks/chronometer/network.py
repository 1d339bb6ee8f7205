"""Runs Chronometer over a stream of windows."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray

from metric_impl.kernels.precision import inference
from metric_impl.networks.chronometer.cpu_layers import CpuLayers
from metric_impl.networks.chronometer.layers import Layers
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
        self.half = device != "cpu" and parameters.precision == "reference"
        self._parameters = parameters
        self._plain = plain or torch.device(device).type != "cpu"
        weights = {name: torch.from_numpy(tensors[name]) for name in used_shapes("chronometer")}
        self._layers = (Layers if self._plain else CpuLayers)(weights, device)

    def log_fps(self, windows: Iterable[NDArray[np.uint8]], tap: Tap = lambda *_: None) -> Iterator[float]:
        """The windows of one call must have one shape, and calls must not overlap."""
        remaining = iter(windows)
        with self._layers.running():
            for first in remaining:
                batch = np.stack([first, *islice(remaining, self.batch_size(first[..., 0].size) - 1)])
                yield from self._forward(torch.from_numpy(batch).to(self.device), tap)

    def _forward(self, windows: torch.Tensor, tap: Tap) -> list[float]:
        """Float16 has TF32's ten mantissa bits at twice its rate, but not its range: redo an overflow."""
        for operands in (torch.float16, torch.float32) if self.half else (torch.float32,):
            self._layers.operands = operands
            with inference(self._parameters, self.device):
                values = forward(self._layers, windows, tap)
            if values.isfinite().all():
                break
        return values.tolist()

    def batch_size(self, window_pixels: int) -> int:
        fitting = min(MAX_BATCH, BATCH_BYTES // (window_pixels * BYTES_PER_PIXEL)) if self._plain else 1
        return max(1, fitting // self.batch_divisor)

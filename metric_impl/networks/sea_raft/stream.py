"""Runs the network over a stream of frames, encoding each frame once."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.kernels.precision import inference
from metric_impl.kernels.threads import Workers
from metric_impl.networks.sea_raft.model import CELL, Model
from metric_impl.parameters import NetworkParameters
from metric_impl.weights.tensors import Tensors

# A quarter of a 24 GB card, which also holds the other networks.
GPU_BATCH_BYTES = 6 * 2**30
CPU_BATCH_BYTES = 3 * 2**30
MAX_BATCH = 16
# Enough for Winograd's many small calls to pay.
CELLS_PER_CORE = 6400


class SeaRaft:
    # Anything smaller leaves the coarsest correlation level empty.
    min_side = 57

    def __init__(
        self, tensors: Tensors, parameters: NetworkParameters, device: str, plain: bool = False
    ) -> None:
        """`plain` runs on a CPU what would run on a GPU."""
        self.parameters = parameters
        self.device = device
        self.batch_divisor = 1
        self.model = Model(tensors).to(device)
        self._plain = plain or device != "cpu"
        if not self._plain:
            from metric_impl.kernels.winograd import replace_convolutions  # Numba takes a while to import.

            replace_convolutions(self.model)

    def pairs_per_batch(self, height: int, width: int) -> int:
        cells = math.ceil(height / CELL) * math.ceil(width / CELL)
        # In float32: the correlation pyramid, a temporary copy, and the encoders' largest activations.
        bytes_per_pair = 4 * (2 * cells**2 + 8192 * cells)
        if self._plain:
            fitting = min(MAX_BATCH, GPU_BATCH_BYTES // bytes_per_pair)
        else:
            wanted = torch.get_num_threads() * max(1, CELLS_PER_CORE // cells)
            # A power of two, so that the benchmark's slices are whole batches.
            fitting = 2 ** int(math.log2(max(1, min(MAX_BATCH, CPU_BATCH_BYTES // bytes_per_pair, wanted))))
        return max(1, fitting // self.batch_divisor)

    def flows(self, images: Iterable[Tensor]) -> Iterator[Tensor]:
        images = iter(images)
        if (first := next(images, None)) is None:
            return
        _, height, width = first.shape
        rows, columns = -height % CELL, -width % CELL
        top, left = rows // 2, columns // 2

        def prepared(batch: list[Tensor]) -> Tensor:
            padding = (left, columns - left, top, rows - top)
            return F.pad(2 * (torch.stack(batch) / 255) - 1, padding, "replicate")

        with Workers() as workers:

            def run(network: nn.Module, *inputs: Tensor, overlap: int = 0) -> Tensor:
                return (
                    cast(Tensor, network(*inputs))
                    if self._plain
                    else workers.share(network, *inputs, overlap=overlap)
                )

            with inference(self.parameters, self.device, torch.float16):
                padded = prepared([first])
                features = run(self.model.features, padded)
            while batch := list(islice(images, self.pairs_per_batch(height, width))):
                with inference(self.parameters, self.device, torch.float16):
                    padded = torch.cat([padded[-1:], prepared(batch)])
                    features = torch.cat([features[-1:], run(self.model.features, padded[1:])])
                    fields = run(self.model, padded, features, overlap=1)
                yield from fields[:, :, top : top + height, left : left + width]

"""Runs the network over a stream of frames, encoding each frame once."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.networks.precision import inference
from metric_impl.networks.sea_raft.model import CELL, Model
from metric_impl.parameters import FlowParameters
from metric_impl.weights.tensors import Tensors

# A quarter of a 24 GB card, which also holds the other networks.
GPU_BATCH_BYTES = 6 * 2**30
MAX_BATCH = 16


class SeaRaft:
    # Anything smaller leaves the coarsest correlation level empty.
    min_side = 57

    def __init__(self, tensors: Tensors, parameters: FlowParameters, device: str) -> None:
        self.parameters = parameters
        self.device = device
        self.batch_divisor = 1
        self.model = Model(tensors).to(device)
        # Batches gain nothing on a CPU.
        self.batch_bytes = 0 if torch.device(device).type == "cpu" else GPU_BATCH_BYTES

    def pairs_per_batch(self, height: int, width: int) -> int:
        cells = math.ceil(height / CELL) * math.ceil(width / CELL)
        # In float32: the correlation pyramid, a temporary copy, and the encoders' largest activations.
        bytes_per_pair = 4 * (2 * cells**2 + 8192 * cells)
        return max(1, min(MAX_BATCH, self.batch_bytes // bytes_per_pair) // self.batch_divisor)

    def flows(self, images: Iterable[Tensor]) -> Iterator[Tensor]:
        images = iter(images)
        if (first := next(images, None)) is None:
            return
        _, height, width = first.shape
        rows, columns = -height % CELL, -width % CELL
        top, left = rows // 2, columns // 2

        def encode(batch: list[Tensor]) -> tuple[Tensor, Tensor]:
            padded = F.pad(
                2 * (torch.stack(batch) / 255) - 1, (left, columns - left, top, rows - top), "replicate"
            )
            return padded, self.model.features(padded)

        with inference(self.parameters, self.device, torch.float16):
            encoded = encode([first])
        while batch := list(islice(images, self.pairs_per_batch(height, width))):
            with inference(self.parameters, self.device, torch.float16):
                padded, features = (
                    torch.cat([old[-1:], new]) for old, new in zip(encoded, encode(batch), strict=True)
                )
                fields = self.model(padded, features)
            encoded = padded, features
            yield from fields[:, :, top : top + height, left : left + width]

"""Follows masks drawn on the first frame through a video."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.inputs.read_ahead import map_frames
from metric_impl.kernels.enlarge import positive_when_enlarged
from metric_impl.kernels.precision import inference
from metric_impl.kernels.transfer import upload
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2.encoder import Features
from metric_impl.networks.sam2.model import Bank, Tracked, load

# Frames in one call of the encoder, and instances in one of the rest. A CPU wants its cache instead.
GPU_BATCH = 8


class Sam2Tracker:
    """A `MaskTracker`."""

    def __init__(self, weights_file: Path, parameters: MaskParameters, device: str) -> None:
        self.parameters = parameters
        self.device = device
        self.batch_divisor = 1
        self.largest_batch = 1 if device == "cpu" else GPU_BATCH
        self.model = load(weights_file, parameters, device)

    def follow(self, frames: Iterable[Frame], frame_count: int, prompts: Sequence[Mask]) -> Iterator[Mask]:
        frames = iter(frames)
        if (first := next(frames, None)) is None:
            return
        height, width, _ = first.shape
        for batch in self.batches(chain([first], frames), frame_count, prompts):
            for logits in batch.logits.cpu().numpy():
                yield positive_when_enlarged(logits, height, width)

    def batches(
        self, frames: Iterable[Frame], frame_count: int, prompts: Sequence[Mask]
    ) -> Iterator[Tracked]:
        """The results of several frames at a time, (frames, instances, …), still on the device."""
        model, size = self.model, max(1, self.largest_batch // self.batch_divisor)
        places, masks = model.pointer_places(frame_count), torch.cat(list(map(self._prompt, prompts)))
        banks = [Bank(model, group, places) for group in masks.split(size)]
        images = map_frames(model.image, frames, self.device, torch.get_num_threads())
        while batch := list(islice(images, size)):
            with inference(self.parameters, self.device):
                levels = model.encode(upload(np.stack(batch), self.device))
                each_frame = zip(*(level.split(1) for level in levels), strict=True)
                steps = [bank.step(Features(*frame)) for frame in each_frame for bank in banks]
                joined = [torch.cat(parts) for parts in zip(*steps, strict=True)]
            yield Tracked(*(rows.unflatten(0, (len(batch), -1)) for rows in joined))

    def _prompt(self, mask: Mask) -> Tensor:
        pixels, size = upload(mask.astype(np.float32), self.device)[None, None], (self.model.image_size,) * 2
        return (F.interpolate(pixels, size, mode="bilinear", antialias=True) >= 0.5).float()

"""Follows masks drawn on the first frame through a video, one frame at a time."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from metric_impl.inputs.video import Video
from metric_impl.kernels.precision import inference
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2.model import Model, Session, load
from metric_impl.networks.sam2.speedups import SPEEDUPS

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


class Tracked(NamedTuple):
    """One frame's results, a row per instance."""

    masks: Mask
    logits: Tensor
    scores: Tensor
    pointers: Tensor


class Sam2Tracker:
    def __init__(
        self,
        weights_file: Path,
        parameters: MaskParameters,
        device: str,
        speedups: Iterable[Callable[[Model], None]] = SPEEDUPS,
    ) -> None:
        self.parameters = parameters
        self.device = device
        self.batch_divisor = 1
        self.model = load(weights_file, parameters.image_size)
        torch.nn.Module.to(self.model, device)
        for speed_up in speedups:
            speed_up(self.model)

    def start(self, video: Video, prompts: Sequence[Mask]) -> "Propagation":
        return Propagation(self, video.frame_count, prompts)


class Propagation:
    """One video's state."""

    def __init__(self, tracker: Sam2Tracker, frame_count: int, prompts: Sequence[Mask]) -> None:
        self._tracker = tracker
        self._size = (tracker.parameters.image_size,) * 2
        self._mean, self._std = torch.tensor([MEAN, STD], device=tracker.device)
        self._index = 0
        self.session = Session(frame_count, tracker.device)
        for instance, prompt in enumerate(prompts):
            mask = torch.from_numpy(prompt.astype(np.float32))[None, None]
            mask = F.interpolate(mask, self._size, mode="bilinear", antialias=True) >= 0.5
            self.session.add_mask_inputs(self.session.obj_id_to_idx(instance), 0, mask)
        self.session.obj_with_new_inputs = list(range(len(prompts)))

    def __call__(self, frame: Frame) -> Mask:
        return self.step(frame).masks

    def step(self, frame: Frame) -> Tracked:
        tracker, session, index = self._tracker, self.session, self._index
        with inference(tracker.parameters, tracker.device, torch.bfloat16):
            session.add_new_frame(self._pixels(frame), index)
            output = tracker.model(session, frame_idx=index)
            logits = output.pred_masks.float()
            masks = F.interpolate(logits, frame.shape[:2], mode="bilinear")[:, 0] > 0
            pointers = [session.get_output(i, index, "object_pointer", index == 0) for i in range(len(masks))]
            session.forget(index, tracker.model.config)
            self._index += 1
            return Tracked(
                masks.cpu().numpy(),
                logits[:, 0],
                output.object_score_logits.flatten(),
                torch.stack(pointers).flatten(1),
            )

    def _pixels(self, frame: Frame) -> Tensor:
        # Meta resizes with Pillow's bicubic filter; any other visibly changes the masks.
        image = np.array(Image.fromarray(frame).resize(self._size, Image.Resampling.BICUBIC))
        pixels = torch.from_numpy(image).to(self._tracker.device) / 255
        return pixels.sub_(self._mean).div_(self._std).permute(2, 0, 1)

"""Where the subject is in each sample."""

import math
from dataclasses import replace

import cv2
import numpy as np

from metric_impl.inputs.masks import Prompts
from metric_impl.networks.interfaces import Floats, Frame, Mask, MaskTracker
from metric_impl.passes.fair.flow import CELL
from metric_impl.passes.fair.records import SalienceParameters
from metric_impl.passes.fair.standard import StandardClip, resized


class Subject:
    def __init__(
        self, clip: StandardClip, prompts: Prompts, tracker: MaskTracker, parameters: SalienceParameters
    ) -> None:
        self.prompts = prompts
        self.masks: list[Mask] = []
        """By cell, at the start of each step."""
        self._size, self._stride = (parameters.image_size,) * 2, parameters.stride
        squares = [resized(mask[clip.picture.window] * np.uint8(255), self._size) for mask in prompts.masks]
        seen = replace(clip.video, frame_count=math.ceil(len(clip.durations) / self._stride))
        self._track = tracker.start(seen, [square > square.max() // 2 for square in squares])
        self._carried: Mask | None = None
        self._shown = 0

    def follow(self, sample: Frame, flow: Floats | None) -> None:
        """`flow` leads from this sample to the next, by cell. A blank sample has none."""
        if flow is None:
            self.masks.append(np.zeros((0, 0), np.bool_))
            return
        if self._carried is None or self._shown % self._stride == 0:
            union = self._track(resized(sample, self._size)).any(axis=0).astype(np.float32)
            cover = cv2.resize(union, flow.shape[1::-1], interpolation=cv2.INTER_AREA)
            self._carried = cover > cover.max() / 2
        self.masks.append(self._carried)
        self._carried = _carry(self._carried, flow)
        self._shown += 1


def _carry(mask: Mask, flow: Floats) -> Mask:
    places = np.rint(np.argwhere(mask) + flow[mask][:, ::-1] / CELL).astype(int)
    rows, columns = places[((places >= 0) & (places < mask.shape)).all(axis=1)].T
    carried = np.zeros_like(mask)
    carried[rows, columns] = True
    return carried

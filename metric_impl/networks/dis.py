"""OpenCV's Dense Inverse Search: optical flow with no weights, for the preview protocol."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from metric_impl.inputs.read_ahead import map_frames


class DisFlow:
    device = "cpu"
    min_side = 16

    def __init__(self) -> None:
        self.batch_divisor = 1

    def flows(self, images: Iterable[Tensor]) -> Iterator[Tensor]:
        # A third of a search is serial, so each core takes a pair.
        return map_frames(_flow, pairwise(map(_grey, images)), self.device, torch.get_num_threads())


def _flow(pair: tuple[NDArray[np.uint8], NDArray[np.uint8]]) -> Tensor:
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # The preset stops at half scale, and these images are halved already.
    search.setFinestScale(0)
    return torch.from_numpy(search.calc(*pair, None)).permute(2, 0, 1)  # type: ignore[call-overload]


def _grey(image: Tensor) -> NDArray[np.uint8]:
    grey = cv2.cvtColor(image.permute(1, 2, 0).contiguous().numpy(), cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.convertScaleAbs(grey), np.uint8)

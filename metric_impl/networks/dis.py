"""OpenCV's Dense Inverse Search: optical flow with no weights, for the preview protocol."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


class DisFlow:
    device = "cpu"
    min_side = 16

    def __init__(self) -> None:
        self.batch_divisor = 1

    def flows(self, images: Iterable[Tensor]) -> Iterator[Tensor]:
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        # The preset stops at half scale, and these images are halved already.
        search.setFinestScale(0)
        for first, second in pairwise(map(_grey, images)):
            field = search.calc(first, second, None)  # type: ignore[call-overload]
            yield torch.from_numpy(field).permute(2, 0, 1)


def _grey(image: Tensor) -> NDArray[np.uint8]:
    grey = cv2.cvtColor(image.permute(1, 2, 0).contiguous().numpy(), cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.convertScaleAbs(grey), np.uint8)

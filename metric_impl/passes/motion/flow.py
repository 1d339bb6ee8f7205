"""How each motion metric resizes frames for the flow network, and what it keeps of the result."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.errors import Failed
from metric_impl.kernels.transfer import upload
from metric_impl.networks.interfaces import FlowNetwork, Frame, Mask


class Size(NamedTuple):
    width: int
    height: int


@dataclass(frozen=True)
class Shrink:
    """From frames to the network's input: by area to `size`, then bilinearly by `factor`."""

    size: Size
    factor: float

    @property
    def network_size(self) -> Size:
        return Size(math.floor(self.size.width * self.factor), math.floor(self.size.height * self.factor))

    def image(self, frame: Frame, device: str) -> Tensor:
        if frame.shape[:2] != (self.size.height, self.size.width):
            frame = np.asarray(cv2.resize(frame, self.size, interpolation=cv2.INTER_AREA), np.uint8)
        batch = upload(frame, device)[None].permute(0, 3, 1, 2).float()
        return F.interpolate(batch, scale_factor=self.factor, mode="bilinear")[0]

    def flows(self, frames: Iterable[Frame], network: FlowNetwork) -> Iterator[Tensor]:
        width, height = self.network_size
        if min(width, height) < network.min_side:
            raise Failed(
                "frames_too_small",
                f"The flow network would see {width}×{height} pixels, half the size at most, "
                f"and needs {network.min_side} on each side. "
                "Use a larger video, or raise flow.max_side if that is what shrinks this one.",
            )
        yield from network.flows(self.image(frame, network.device) for frame in frames)


@dataclass(frozen=True)
class View:
    """One metric's resizing, in and out. Equal views give equal fields; equal shrinks share a flow pass."""

    shrink: Shrink
    field_size: Size
    units: tuple[float, float]
    """Source pixels per network pixel, along x and y."""

    def field(self, flow: Tensor) -> Tensor:
        """The network's output → flow in source pixels, (2, H, W)."""
        field: Tensor = F.interpolate(flow.contiguous()[None], self.field_size[::-1], mode="bilinear")[0]
        for component, unit in zip(field.split(1), self.units, strict=True):
            component.mul_(unit)
        return field

    def speeds(self, flow: Tensor) -> Tensor:
        x, y = self.field(flow).square_()
        speeds: Tensor = (x + y).sqrt_()
        return speeds


def magnitude_view(source: Size, max_side: int) -> View:
    """Halves the capped frame and doubles the field, which leaves an odd side one pixel short."""
    cap = min(1, max_side / max(source))
    capped = Size(max(1, round(source.width * cap)), max(1, round(source.height * cap)))
    return View(
        Shrink(capped, 0.5),
        Size(capped.width // 2 * 2, capped.height // 2 * 2),
        (2 * source.width / capped.width, 2 * source.height / capped.height),
    )


def accuracy_view(source: Size, max_side: int) -> View:
    """Caps and halves in one step, and returns to the source size, where the masks are."""
    shrink = Shrink(source, 0.5 * min(1, max_side / max(source)))
    width, height = shrink.network_size
    return View(shrink, source, (source.width / max(1, width), source.height / max(1, height)))


def lower_median(values: Tensor) -> Tensor:
    if not values.is_cpu:
        return values.median()
    middle = (values.numel() - 1) // 2
    return values.new_tensor(np.partition(values.numpy(), middle, axis=None)[middle], device="cpu")


def dilate(mask: Mask, side: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8))).view(np.bool_)


def maxima(speeds: Tensor, region: Mask) -> Tensor:
    """The highest speed inside the region, and outside it."""
    inside = speeds.where(upload(region, speeds.device), 0)
    return torch.stack([inside.amax(), torch.sub(speeds, inside, out=inside).amax()])

"""From the host's arrays to a device, without waiting for the device."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def upload(array: NDArray[Any], device: str | torch.device) -> Tensor:
    """On a CPU, the array itself. A copy from memory that is not pinned would wait for all queued work."""
    tensor = torch.from_numpy(array)
    return tensor if str(device) == "cpu" else tensor.pin_memory().to(device, non_blocking=True)

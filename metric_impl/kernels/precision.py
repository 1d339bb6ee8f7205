"""The arithmetic that a PyTorch network runs in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from metric_impl.parameters import NetworkParameters


@contextmanager
def inference(parameters: NetworkParameters, device: str, half: torch.dtype | None = None) -> Iterator[None]:
    """Inference mode at the stage's precision. `half` is the type that the authors autocast to on a GPU.

    The settings belong to the thread or the process, so never yield from a generator inside this block.
    """
    reduced = parameters.precision == "reference" and torch.device(device).type == "cuda"
    convolutions, products = torch.backends.cudnn, torch.backends.cuda.matmul
    before = convolutions.allow_tf32, products.allow_tf32
    # PyTorch's defaults, which the authors keep, allow TF32 in convolutions only.
    convolutions.allow_tf32, products.allow_tf32 = reduced, False
    try:
        with torch.inference_mode(), torch.autocast("cuda", half, enabled=reduced and half is not None):
            yield
    finally:
        convolutions.allow_tf32, products.allow_tf32 = before

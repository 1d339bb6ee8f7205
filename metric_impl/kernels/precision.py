"""The arithmetic that a PyTorch network runs in, whatever the host program has chosen for its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from metric_impl.parameters import NetworkParameters

FIRST_GPU_WITH_BFLOAT16 = (8, 0)


def operand_type(parameters: NetworkParameters, device: str, half: torch.dtype) -> torch.dtype:
    """`half`, the type that the authors multiply in, where the precision allows it and the device has it."""
    if parameters.precision == "float32":
        usable = False
    elif device == "cpu":
        usable = half == torch.bfloat16 and cpu_has_bfloat16()
    else:
        usable = half != torch.bfloat16 or torch.cuda.get_device_capability(device) >= FIRST_GPU_WITH_BFLOAT16
    return half if usable else torch.float32


def cpu_has_bfloat16() -> bool:
    """In hardware. oneDNN also emulates it, more slowly than float32."""
    return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported())


@contextmanager
def inference(
    parameters: NetworkParameters, device: str, half: torch.dtype = torch.float32
) -> Iterator[None]:
    """Inference mode at the stage's precision, with autocast to `half` where `operand_type` allows it.

    The settings belong to the thread or the process, so never yield from a generator inside this block.
    """
    backends: Any = torch.backends
    if device == "cpu":
        wanted = [(backends.mkldnn.conv, "ieee"), (backends.mkldnn.matmul, "ieee")]
    else:
        # PyTorch's defaults, which the authors keep, allow TF32 in convolutions only.
        convolutions = "tf32" if parameters.precision == "reference" else "ieee"
        wanted = [(backends.cudnn.conv, convolutions), (backends.cuda.matmul, "ieee")]
    cast = operand_type(parameters, device, half) != torch.float32
    with ExitStack() as stack:
        for operators, precision in wanted:
            if (before := operators.fp32_precision).replace("none", "ieee") != precision:
                stack.callback(_restore, operators, before)
                operators.fp32_precision = precision
        if device != "cpu" and backends.cuda.matmul.allow_fp16_accumulation:
            stack.callback(setattr, backends.cuda.matmul, "allow_fp16_accumulation", True)
            backends.cuda.matmul.allow_fp16_accumulation = False
        stack.enter_context(torch.inference_mode())
        stack.enter_context(torch.autocast(torch.device(device).type, half if cast else None, enabled=cast))
        yield


def _restore(operators: Any, precision: str) -> None:
    # What was read may have been inherited from a wider setting, and must then go on following it.
    operators.fp32_precision = "none"
    if operators.fp32_precision != precision:
        operators.fp32_precision = precision

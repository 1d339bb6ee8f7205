"""Linear layers and convolutions for inference: oneDNN on a CPU, plain PyTorch elsewhere.

PyTorch sends float32 matrix products to MKL, which is slow on AMD processors, and repacks a
convolution's weights on every call. The operators used here are those that its compiler emits.
"""

import platform
from collections.abc import Callable
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.kernels.precision import cpu_has_bfloat16

Activation = Literal["none", "relu", "gelu"]
_PLAIN: dict[Activation, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": F.relu_,
    "gelu": F.gelu,
}
_AVAILABLE: bool = torch.backends.mkldnn.is_available()
# On ARM, oneDNN has only its slow reference kernel for a matrix that is not packed.
_X86 = platform.machine() == "x86_64"


def uses_onednn(x: Tensor) -> bool:
    """Setting `torch.backends.mkldnn.enabled` to False selects the plain path on a CPU too."""
    known = x.dtype == torch.float32 or (x.dtype == torch.bfloat16 and cpu_has_bfloat16())
    return x.is_cpu and known and _AVAILABLE and bool(torch.backends.mkldnn.enabled)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, for a matrix (out, in) that is used too few times to be worth packing."""
    if not (_X86 and uses_onednn(x)):
        return F.linear(x, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight.contiguous(), bias, "none", [], "")
    return result


def batch_product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for batches of matrices."""
    if not uses_onednn(left):
        return left @ right
    products = [linear(one, other.T) for one, other in zip(left, right, strict=True)]
    return torch.stack(products) if len(products) > 1 else products[0][None]


class _Layer(nn.Module):
    def __init__(
        self, weight: Tensor, bias: Tensor | None, activation: Activation, operands: torch.dtype | None
    ) -> None:
        """Inputs are cast to `operands`. Without it they stay as they come, for autocast."""
        super().__init__()
        stored = operands or (torch.float32 if weight.dtype == torch.float64 else weight.dtype)
        self.weight = nn.Buffer(weight.to(stored))
        self.bias = None if bias is None else nn.Buffer(bias.to(stored).contiguous())
        self.activation, self.operands = activation, operands

    def _cast(self, x: Tensor) -> Tensor:
        return x if self.operands in (None, x.dtype) else x.to(self.weight.dtype)

    def _finish(self, y: Tensor, residual: Tensor | None) -> Tensor:
        return _PLAIN[self.activation](y if residual is None else y + residual)


class Linear(_Layer):
    """activation(x Wᵀ + bias + residual), over the last axis. GELU is the exact form."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        activation: Activation = "none",
        *,
        operands: torch.dtype | None = None,
    ) -> None:
        super().__init__(weight.flatten(1).contiguous(), bias, activation, operands)
        self._packed: Tensor | None = None

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = self._cast(x)
        if not uses_onednn(x):
            return self._finish(F.linear(x, self.weight, self.bias), residual)
        if self._packed is None:
            self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight, x.numel() // x.shape[-1])
        fused = torch.ops.mkldnn._linear_pointwise
        if residual is None:
            return cast(Tensor, fused(x, self._packed, self.bias, self.activation, [], "none"))
        # In bfloat16 the fused sum is the slower one.
        if x.dtype == residual.dtype == torch.float32 and residual.shape[:-1] == x.shape[:-1]:
            return self._finish(fused.binary(x, residual, self._packed, self.bias, "add"), None)
        return self._finish(fused(x, self._packed, self.bias, "none", [], "none"), residual)


class Conv(_Layer):
    """activation(convolution(x) + bias), channels last. Padding is with zeros, by default half the kernel."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        activation: Activation = "none",
        *,
        stride: int = 1,
        padding: tuple[int, ...] | None = None,
        groups: int = 1,
        operands: torch.dtype | None = None,
    ) -> None:
        super().__init__(weight.contiguous(memory_format=torch.channels_last), bias, activation, operands)
        self.stride = stride, stride
        self.padding = padding or tuple(size // 2 for size in weight.shape[2:])
        self.groups = groups
        self._packed: tuple[torch.Size, Tensor] | None = None

    def forward(self, x: Tensor) -> Tensor:
        x = self._cast(x).contiguous(memory_format=torch.channels_last)
        if not uses_onednn(x):
            y = F.conv2d(x, self.weight, self.bias, self.stride, self.padding, 1, self.groups)
            return self._finish(y, None)
        geometry = (self.padding, self.stride, (1, 1), self.groups)
        # The best layout depends on the input's size, which changes only between videos.
        if self._packed is None or self._packed[0] != x.shape:
            packed = torch.ops.mkldnn._reorder_convolution_weight(self.weight, *geometry, x.shape)
            self._packed = (x.shape, packed)
        fused = torch.ops.mkldnn._convolution_pointwise
        return cast(Tensor, fused(x, self._packed[1], self.bias, *geometry, self.activation, [], "none"))

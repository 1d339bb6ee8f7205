"""A video network's layers in plain PyTorch. Activations are windows × time × rows × columns × channels."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.kernels.layers import linear

GROUPS = 32
EPSILON = 1e-6


class Layers:
    """Applies the layer that a name in the checkpoint stands for."""

    operands = torch.float32
    """The type of the convolutions that follow a norm. Sums and statistics stay in float32."""

    def __init__(self, weights: Mapping[str, Tensor], device: str) -> None:
        self.weights = {name: self.arrange(name, weight.to(device)) for name, weight in weights.items()}

    def arrange(self, name: str, weight: Tensor) -> Tensor:
        """A copy in the layout that the layer wants, so that the checkpoint can be let go."""
        return weight.clone(
            memory_format=torch.channels_last_3d if weight.ndim == 5 else torch.contiguous_format
        )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Holds whatever is reused between the windows of one clip."""
        yield

    def affine(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def pointwise(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self.affine(name)
        return linear(x, weight.flatten(1), bias)

    def by_frame(self, layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """`layer(x)`, for one in which frames do not interact. The call after the next may overwrite it."""
        return layer(x)

    def convolve(self, name: str, x: Tensor, stride: int = 1, padding: int = 1) -> Tensor:
        """A 1 × 3 × 3 convolution."""
        weight, bias = self.affine(name)
        y = F.conv2d(
            x.flatten(0, 1).movedim(-1, 1), weight[:, :, 0].to(x.dtype), bias.to(x.dtype), stride, padding
        )
        return y.movedim(1, -1).contiguous().view(*x.shape[:2], *y.shape[2:], -1)

    def spatial(self, norm: str, name: str, x: Tensor) -> Tensor:
        """GroupNorm, SiLU and a 1 × 3 × 3 convolution. The next call may overwrite the result."""
        return self.convolve(name, self._activate(norm, x)).float()

    def mix(self, name: str, x: Tensor) -> Tensor:
        """Adds GroupNorm, SiLU and a 3 × 3 × 3 convolution of `x` to it, in place."""
        weight, bias = (term.to(self.operands) for term in self.affine(f"{name}.conv"))
        activated = self._activate(f"{name}.norm", x).movedim(-1, 1)
        return x.add_(F.conv3d(activated, weight, bias, padding=1).movedim(1, -1))

    def _activate(self, norm: str, x: Tensor) -> Tensor:
        return F.silu(self.normalise(norm, x, self.operands), inplace=True)

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the mean square of each window's channels, in float64."""
        variance, mean = torch.var_mean(x.flatten(1, 3), dim=1, correction=0)
        return mean.double(), variance + mean.double().square()

    def normalise(self, name: str, x: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """Scales, shifts and narrows in one pass."""
        scale, shift = (term[:, None, None, None] for term in self.scale_and_shift(name, x))
        return torch.addcmul(shift, x, scale, out=torch.empty_like(x, dtype=dtype))

    def scale_and_shift(self, name: str, x: Tensor) -> tuple[Tensor, Tensor]:
        """GroupNorm over each whole window. PyTorch's own would copy to channels-first on a GPU."""
        mean, mean_square = (
            moment.unflatten(1, (GROUPS, -1)).mean(2).repeat_interleave(x.shape[-1] // GROUPS, dim=1)
            for moment in self.moments(x)
        )
        weight, bias = self.affine(name)
        scale = weight * torch.rsqrt(mean_square - mean.square() + EPSILON)
        return scale.float(), (bias - mean * scale).float()

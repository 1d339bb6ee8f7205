"""What SAM's modules share. Activations are channels-last."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.kernels.layers import Conv, Linear
from metric_impl.networks.folding import Affine, Weights

STRIDE = 16
"""Pixels a side in one cell of the grid."""
WIDTH = 256


def standardise(x: Tensor, epsilon: float) -> Tensor:
    """A layer norm whose scale and shift are folded into the layer that follows."""
    return F.layer_norm(x, x.shape[-1:], eps=epsilon)


class Norm(nn.Module):
    def __init__(self, affine: Affine, epsilon: float = 1e-5) -> None:
        super().__init__()
        self.weight, self.bias = (nn.Buffer(term.float()) for term in affine)
        self.epsilon = epsilon

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], self.weight, self.bias, self.epsilon)


class Shrink(nn.Module):
    """Halves the rows and columns: a convolution, a layer norm and GELU."""

    def __init__(self, convolution: Affine, norm: Affine) -> None:
        super().__init__()
        padding = (convolution.weight.shape[2] - 1) // 2
        self.convolve, self.norm = Conv(*convolution, stride=2, padding=(padding, padding)), Norm(norm, 1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(self.norm(self.convolve(x.movedim(3, 1)).movedim(1, 3)))


def perceptron(weights: Weights) -> nn.Sequential:
    hidden = (Linear(*weights.affine(name), "relu") for name in ("proj_in", "layers.0"))
    return nn.Sequential(*hidden, Linear(*weights.affine("proj_out")))


def steps(count: int) -> Tensor:
    """0 to count − 1, whatever the host's default type and device."""
    return torch.arange(count, dtype=torch.float64, device="cpu")


def angles(positions: Tensor, count: int, base: float = 10000) -> Tensor:
    """Each position at `count` frequencies that fall from 1 towards 1 / base."""
    return positions[..., None] * base ** (-steps(count) / count)


def grid_sines(side: int, channels: int) -> Tensor:
    """(cells, channels): the row's sines and cosines in turn, then the column's."""
    positions = 2 * torch.pi * (steps(side) + 1) / side
    turns = angles(torch.cartesian_prod(positions, positions), channels // 4)
    return torch.stack([turns.sin(), turns.cos()], -1).flatten(1)

"""A checkpoint's tensors by module, for multiplying a network's constant products out as it is built."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from metric_impl.weights.tensors import Tensors


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor

    def after(self, first: "Affine") -> "Affine":
        """One layer for both. `first` is a linear layer, or a norm's scale and shift."""
        weight = self.weight.flatten(1)
        product = weight * first.weight if first.weight.ndim == 1 else weight @ first.weight.flatten(1)
        return Affine(product, weight @ first.bias + self.bias)

    def scaled(self, factors: Tensor | float) -> "Affine":
        """With each output multiplied by its factor."""
        return Affine((self.weight.movedim(0, -1) * factors).movedim(-1, 0), self.bias * factors)


@dataclass(frozen=True)
class Weights:
    """The tensors below one name, in float64 so that folding them loses nothing."""

    tensors: Tensors
    prefix: str = ""

    def __truediv__(self, name: str) -> "Weights":
        return Weights(self.tensors, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Tensor:
        return torch.from_numpy(self.tensors[self.prefix + name].astype(np.float64))

    def affine(self, name: str) -> Affine:
        return Affine(self[f"{name}.weight"], self[f"{name}.bias"])

"""What both networks are made of. Arrays are channels-last."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from metric_impl.weights.tensors import Tensors

Weights = dict[str, Any]
"""Nested by module. Always an argument of compiled code: as constants, each shape would copy them."""


def nest(tensors: Tensors) -> Weights:
    """`a/~/b/c` becomes `["a"]["b"]["c"]`."""
    root: Weights = {}
    for name, tensor in tensors.items():
        *modules, leaf = name.replace("/~", "").split("/")
        node = root
        for module in modules:
            node = node.setdefault(module, {})
        node[leaf] = tensor
    return root


def normalize(w: Weights, x: Array, epsilon: float, axis: int | tuple[int, ...] = -1) -> Array:
    """Layer norm, or instance norm over `axis=(1, 2)`."""
    x = x - x.mean(axis, keepdims=True)
    x = x * jax.lax.rsqrt((x * x).mean(axis, keepdims=True) + epsilon) * w["scale"]
    return jnp.add(x, w["offset"]) if "offset" in w else x


def gelu(x: Array) -> Array:
    return jax.nn.gelu(x, approximate=True)

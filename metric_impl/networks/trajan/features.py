"""BootsTAPIR's feature pyramid. Frames do not interact."""

import jax
import jax.numpy as jnp
from jax import Array

from metric_impl.kernels.jax_runtime import jit
from metric_impl.networks.trajan.layers import Weights, gelu, normalize

EPSILON = 1e-5
GROUP_STRIDES = (1, 2, 2, 1)
EXTRA_BLOCKS = 5

Pyramid = tuple[Array, ...]
"""(T, 64, 64, 128), (T, 32, 32, 256) and (T, 16, 16, 256)."""


def numbered(w: Weights, name: str, index: int) -> Weights:
    """The checkpoint calls repeated modules `name`, `name_1`, `name_2`, ..."""
    module: Weights = w[f"{name}_{index}" if index else name]
    return module


def conv(w: Weights, x: Array, stride: int = 1) -> Array:
    x = jax.lax.conv_general_dilated(
        x, w["w"], (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    return x + w["b"] if "b" in w else x


def residual_block(w: Weights, x: Array, stride: int) -> Array:
    active = jax.nn.relu(normalize(w["instancenorm_0"], x, EPSILON, (1, 2)))
    shortcut = conv(w["shortcut_conv"], active, stride) if "shortcut_conv" in w else x
    x = jax.nn.relu(normalize(w["instancenorm_1"], conv(w["conv_0"], active, stride), EPSILON, (1, 2)))
    return shortcut + conv(w["conv_1"], x)


def resnet(w: Weights, frames: Array) -> list[Array]:
    """The outputs of the stem and of the four groups."""
    stages = [conv(w["initial_conv"], frames.astype(jnp.float32) / 255 * 2 - 1, stride=2)]
    for index, stride in enumerate(GROUP_STRIDES):
        group = w[f"block_group_{index}"]
        x = residual_block(group["block_0"], stages[-1], stride)
        stages.append(residual_block(group["block_1"], x, 1))
    return stages


def extra_convs(w: Weights, x: Array) -> Array:
    for index in range(EXTRA_BLOCKS):
        x = normalize(numbered(w, "layer_norm", index), x, EPSILON)
        hidden = gelu(conv(numbered(w, "conv2_d", 2 * index), x))
        x = x + conv(numbered(w, "conv2_d", 2 * index + 1), hidden)
    return x


def unit_length(x: Array) -> Array:
    return x / jnp.sqrt(jnp.maximum((x * x).sum(-1, keepdims=True), 1e-12))


@jit
def feature_pyramid(w: Weights, frames: Array) -> Pyramid:
    """Takes uint8 frames (T, 256, 256, RGB)."""
    _, _, fine, _, deep = resnet(w["resnet"], frames)
    middle = unit_length(extra_convs(w["extra_convs"], deep))
    count, rows, columns, channels = middle.shape
    coarse = middle.reshape(count, rows // 2, 2, columns // 2, 2, channels).mean((2, 4))
    return unit_length(fine), middle, coarse

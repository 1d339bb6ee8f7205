"""BootsTAPIR's tracks: a global match in each frame, refined four times along time.

Queries do not interact. A state is (T, queries, 388): x and y in pixels, the occlusion and uncertainty
logits, and the feature being sought. `real` (T,) is false for frames that only pad a clip.
Matching and correlation have large temporaries, so they take `frames_at_once` frames at a time.
"""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from metric_impl.kernels.jax_runtime import jit
from metric_impl.networks.trajan.features import EPSILON, Pyramid, conv, numbered
from metric_impl.networks.trajan.layers import Weights, gelu, normalize

SIDE = 256
FINE_CHANNELS = 128
TEMPERATURE = 10
PEAK_RADIUS = 5
CORRELATION_RADIUS = 3
MIXER_BLOCKS = 12
ITERATIONS = 4
TIME_FILTERS = 4


def prepare(w: Weights) -> Weights:
    """Regroups the depthwise filters from (..., channel · filter) to (..., filter, channel)."""
    for index in range(MIXER_BLOCKS):
        block = numbered(w["pips_mlp_mixer"], "block", index)
        for layer in (block["mlp1_up"], block["mlp1_up_1"]):
            layer["w"] = layer["w"].reshape(3, -1, TIME_FILTERS).swapaxes(1, 2)
            layer["b"] = layer["b"].reshape(-1, TIME_FILTERS).T
    return w


def linear(w: Weights, x: Array, half: bool = False) -> Array:
    """`half` rounds the operands to float16, which has TF32's ten mantissa bits. Sums stay in float32."""
    operands = (each.astype(jnp.float16 if half else jnp.float32) for each in (x, w["w"]))
    return jnp.add(jnp.matmul(*operands, preferred_element_type=jnp.float32), w["b"])


def cells_around(grid: Array, frames: Array, xy: Array, radius: int) -> tuple[Array, Array, Array]:
    """What bilinear samples up to `radius` cells from `xy` read.

    Gives the cells (..., n, n, C) with indices clamped, which of them lie inside the grid,
    and the one fraction (..., xy) that all those samples share.
    """
    side = grid.shape[1]
    index = xy * (side / SIDE) - 0.5
    corner = jnp.floor(index)
    taps = corner.astype(jnp.int32)[..., None] + jnp.arange(-radius, radius + 2)
    columns, rows = taps[..., 0, None, :], taps[..., 1, :, None]
    inside = (rows >= 0) & (rows < side) & (columns >= 0) & (columns < side)
    flat = (frames[..., None, None] * side + rows.clip(0, side - 1)) * side + columns.clip(0, side - 1)
    return grid.reshape(-1, grid.shape[-1]).at[flat].get(mode="clip"), inside, index - corner


def blend(cells: Array, fraction: Array) -> Array:
    """Bilinear samples (..., n − 1, n − 1, C) between neighbouring cells (..., n, n, C)."""
    right, down = fraction[..., 0, None, None, None], fraction[..., 1, None, None, None]
    cells = cells[..., :-1, :, :] * (1 - down) + cells[..., 1:, :, :] * down
    return cells[..., :-1, :] * (1 - right) + cells[..., 1:, :] * right


def query_features(pyramid: Pyramid, frames: Array, xy: Array) -> Array:
    windows = (cells_around(grid, frames, xy, radius=0) for grid in pyramid[:2])
    return jnp.concatenate([blend(cells, fraction)[:, 0, 0] for cells, _, fraction in windows], -1)


def cost_volume(grid: Array, features: Array) -> Array:
    """(T, queries, rows, columns). With the operands swapped, XLA transposes the whole clip's grid."""
    return jnp.moveaxis(grid @ features[:, FINE_CHANNELS:].T, -1, 1)


def match(w: Weights, cost: Array) -> tuple[Array, Array]:
    """One frame's costs → heat maps of the same shape, and logits (queries, 2)."""
    side = cost.shape[-1]
    shifts = [np.s_[:, y : y + side, x : x + side] for y in range(3) for x in range(3)]
    border = ((0, 0), (1, 1), (1, 1), (0, 0))

    # XLA's convolutions from one channel and to one channel are slower than sums of nine shifts.
    stem, head = w["cost_volume_regression_1"], w["cost_volume_regression_2"]
    cost, filters = jnp.pad(cost[..., None], border), stem["w"].reshape(9, -1)
    hidden = jax.nn.relu(stem["b"] + sum(cost[shift] * filters[tap] for tap, shift in enumerate(shifts)))
    taps = jnp.pad(hidden @ head["w"].reshape(9, -1).T, border)
    heat = head["b"] + sum(taps[shift][..., tap] for tap, shift in enumerate(shifts))

    pooled = jax.nn.relu(conv(w["cost_volume_occlusion_1"], hidden, stride=2)).mean((1, 2))
    logits = linear(w["occlusion_out"], jax.nn.relu(linear(w["cost_volume_occlusion_2"], pooled)))
    return TEMPERATURE * heat, logits


def soft_peak(heat: Array) -> Array:
    """The softmax-weighted position (..., xy), in pixels, of the cells near the hottest."""
    side = heat.shape[-1]
    heat = heat.reshape(*heat.shape[:-2], -1)
    rows, columns = jnp.divmod(jnp.arange(side * side), side)
    peak_row, peak_column = jnp.divmod(heat.argmax(-1, keepdims=True), side)
    near = (rows - peak_row) ** 2 + (columns - peak_column) ** 2 < PEAK_RADIUS**2
    weights = jax.nn.softmax(heat, where=near)
    return jnp.stack([(weights * (cells + 0.5)).sum(-1) for cells in (columns, rows)], -1) * (SIDE / side)


@partial(jit, static_argnames="frames_at_once")
def initial_state(w: Weights, pyramid: Pyramid, queries_tyx: Array, frames_at_once: int) -> Array:
    frames, xy = queries_tyx[:, 0], queries_tyx[:, :0:-1].astype(jnp.float32)
    features = query_features(pyramid, frames, xy)
    heat, logits = jax.lax.map(
        partial(match, w), cost_volume(pyramid[1], features), batch_size=frames_at_once
    )
    own_frame = jnp.arange(len(heat))[:, None] == frames
    positions = jnp.where(own_frame[..., None], xy, soft_peak(heat))
    return jnp.concatenate([positions, logits, jnp.broadcast_to(features, (len(heat), *features.shape))], -1)


def local_correlation(pyramid: Pyramid, frame: Array, state: Array) -> Array:
    """(queries, 147) in one frame. Blending is linear, so it follows the dot products, on scalars."""
    fine, deep = jnp.split(state[:, 4:], [FINE_CHANNELS], -1)
    levels = []
    for grid, features in zip(pyramid, (fine, deep, deep), strict=True):
        cells, inside, fraction = cells_around(grid, frame, state[:, :2], CORRELATION_RADIUS)
        products = jnp.where(inside, jnp.einsum("qyxc,qc->qyx", cells, features), 0)
        levels.append(blend(products[..., None], fraction).reshape(len(state), -1))
    return jnp.concatenate(levels, -1)


@partial(jit, static_argnames="frames_at_once")
def mixer_input(w: Weights, pyramid: Pyramid, state: Array, frames_at_once: int) -> Array:
    correlation = jax.lax.map(
        lambda frame: local_correlation(pyramid, frame, state[frame]),
        jnp.arange(len(state)),
        batch_size=frames_at_once,
    )
    # The first two inputs, where the position would go, are always zero.
    return linear({"w": w["w"][2:], "b": w["b"]}, jnp.concatenate([state[..., 2:], correlation], -1))


def along_time(w: Weights, x: Array) -> Array:
    """An unpadded depthwise convolution, as three shifted multiply-adds."""
    return jnp.add(x[:-2] * w["w"][0] + x[1:-1] * w["w"][1] + x[2:] * w["w"][2], w["b"])


@jit
def norm_for_time(w: Weights, x: Array, real: Array) -> Array:
    """Both convolutions must read zeros beyond the clip, at its ends as in frames that pad it."""
    normed = jnp.where(real[:, None, None], normalize(w["layer_norm"], x, EPSILON), 0)
    return jnp.pad(normed, ((2, 2), (0, 0), (0, 0)))


@jit
def filter_time(w: Weights, normed: Array, real: Array) -> Array:
    return gelu(along_time(w["mlp1_up"], normed[:, :, None])) * jnp.pad(real, 1)[:, None, None, None]


@partial(jit, static_argnames="half")
def mix(w: Weights, x: Array, filtered: Array, half: bool) -> Array:
    x = sum(jnp.unstack(along_time(w["mlp1_up_1"], filtered), axis=2), x)
    rows = normalize(w["layer_norm_1"], x, EPSILON).reshape(-1, x.shape[-1])
    return x + linear(w["mlp2_down"], gelu(linear(w["mlp2_up"], rows, half)), half).reshape(x.shape)


def mixer_block(w: Weights, x: Array, real: Array, half: bool = False) -> Array:
    """Compiled as one, with or without barriers, XLA's CPU code repeats the norm and GELU for every tap."""
    mixed: Array = mix(w, x, filter_time(w, norm_for_time(w, x, real), real), half)
    return mixed


@jit
def updated_state(norm: Weights, head: Weights, x: Array, state: Array) -> Array:
    return state + linear(head, normalize(norm, x, EPSILON))


def states(
    w: Weights, pyramid: Pyramid, real: Array, queries_tyx: Array, frames_at_once: int, half: bool = False
) -> Iterator[Array]:
    """The initial state, then each refinement. The loops stay in Python, so one block compiles, not 48."""
    mixer = w["pips_mlp_mixer"]
    state = initial_state(w, pyramid, queries_tyx, frames_at_once)
    yield state
    for _ in range(ITERATIONS):
        x = mixer_input(mixer["linear"], pyramid, state, frames_at_once)
        for index in range(MIXER_BLOCKS):
            x = mixer_block(numbered(mixer, "block", index), x, real, half)
        state = updated_state(mixer["layer_norm"], mixer["linear_1"], x, state)
        yield state

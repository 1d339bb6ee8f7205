"""TRAJAN's track autoencoder: support tracks → 128 latents → the track through any query point."""

from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from metric_impl.kernels.jax_runtime import jit
from metric_impl.networks.trajan.layers import Weights, gelu, normalize

EPSILON = 1e-6
FRAMES = 150
"""The clip length that it was trained on, and always predicts."""
LEVELS = 128
TIME_WINDOW, TIME_STEP = 128, 5
# In float32, `pow` rounds half of these differently, and the query embedding magnifies that.
FREQUENCIES = (2.0 ** (np.arange(32) / 3)).astype(np.float32)
# `jax.random.uniform(PRNGKey(0), (1, 128, 64))[0]`, stored because that stream changed in JAX 0.5.
DITHER = np.load(Path(__file__).with_name("dither.npy"))

Heads = tuple[Array, Array, Array]
"""Attention's queries, keys and values, each (..., tokens, heads, 64)."""


class Memories(NamedTuple):
    """For each query frame, the tokens that the read-out starts from and its first layer's heads."""

    tokens: Array
    heads: Heads


def dense(w: Weights, x: Array) -> Array:
    return jnp.add(x @ w["kernel"], w["bias"])


def layer_norm(w: Weights, x: Array) -> Array:
    return normalize(w, x, EPSILON)


def embed(x: Array) -> Array:
    """(..., n) → (..., 64 n). The shifted sine rounds differently from a cosine, so it stays a sine."""
    angles = x[..., None] * FREQUENCIES
    return jnp.sin(jnp.concatenate([angles, angles + np.pi / 2], -1)).reshape(*x.shape[:-1], -1)


def project(w: Weights, role: str, x: Array) -> Array:
    x = jnp.tensordot(x, w[f"dense_{role}"]["kernel"], 1)
    if role == "value":
        return x
    return (
        x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + EPSILON) * jnp.asarray(w[f"norm_{role}"]["scale"])
    )


def heads(w: Weights, x: Array, context: Array) -> Heads:
    return project(w, "query", x), project(w, "key", context), project(w, "value", context)


def attention_weights(queries: Array, keys: Array, visible: Array | None = None) -> Array:
    logits = jnp.einsum("...qhd,...khd->...hqk", queries / queries.shape[-1] ** 0.5, keys)
    if visible is not None:
        logits = jnp.where(visible[..., None, None, :], logits, np.finfo(np.float32).min)
    return jax.nn.softmax(logits)


def merge_heads(w: Weights, x: Array) -> Array:
    return jnp.add(jnp.tensordot(x, w["dense_out"]["kernel"], 2), w["dense_out"]["bias"])


def attend(w: Weights, queries: Array, keys: Array, values: Array, visible: Array | None = None) -> Array:
    weights = attention_weights(queries, keys, visible)
    return merge_heads(w, jnp.einsum("...hqk,...khd->...qhd", weights, values))


def feed_forward(w: Weights, x: Array) -> Array:
    return x + dense(w["MLP_out"], gelu(dense(w["MLP_in"], layer_norm(w["norm_attn"], x))))


def layer(w: Weights, x: Array, visible: Array | None = None, context: Array | None = None) -> Array:
    normed = layer_norm(w["norm_q"], x)
    x = x + attend(w["self_att"], *heads(w["self_att"], normed, normed), visible)
    if context is not None:
        x = x + attend(w["cross_att"], *heads(w["cross_att"], normed, context))
    return feed_forward(w, x)


def transformer(w: Weights, x: Array, visible: Array | None = None, context: Array | None = None) -> Array:
    for index in range(sum(name.startswith("layer_") for name in w)):
        x = layer(w[f"layer_{index}"], x, visible, context)
    return layer_norm(w["norm_encoder"], x)


@jit
def track_tokens(w: Weights, tracks: Array, visible: Array) -> Array:
    """Tracks (S, T, xy) → (S, 256). Invisible frames count for nothing, so T need not reach 150."""
    times = jnp.broadcast_to(jnp.arange(tracks.shape[1]) / FRAMES, visible.shape)
    x = dense(w["track_token_projection"], embed(jnp.concatenate([tracks, times[..., None]], -1)))
    x = transformer(w["input_track_transformer"], x, visible)
    return (x * visible[..., None]).sum(1) / jnp.maximum(visible.sum(1, keepdims=True), 1)


@jit
def latents(w: Weights, tokens: Array) -> Array:
    x = transformer(w["tracks_to_latents"], w["initializer"]["state_init"], context=tokens)
    return dense(w["compressor"], x)


@jit
def memories(w: Weights, latents: Array) -> Memories:
    """All that the decoder can compute before it sees a query's position."""
    quantized = jnp.round(latents.clip(-1, 1) * LEVELS) / LEVELS + DITHER / LEVELS - 0.5 / LEVELS
    memory = transformer(w["decompress_attn"], dense(w["decompressor"], quantized))
    # A query's frame enters only as the choice of which channels are repeated.
    channels = TIME_STEP * jnp.arange(FRAMES)[:, None] + jnp.arange(TIME_WINDOW)
    windows = memory[:, channels].swapaxes(0, 1)
    tokens = jnp.concatenate([jnp.broadcast_to(memory, (FRAMES, *memory.shape)), windows], -1)
    first = w["track_readout_attn"]["layer_0"]
    normed = layer_norm(first["norm_q"], tokens)
    return Memories(tokens, heads(first["self_att"], normed, normed))


def query_tokens(w: Weights, xy: Array) -> Array:
    # The appended scalar is the query frame // 150.
    return dense(w["query_encoder"], embed(jnp.pad(embed(xy), ((0, 0), (0, 1)))))


def first_readout_layer(w: Weights, query: Array, shared: Memories, frames: Array) -> Array:
    """`layer` on [query; memory], with the memory's heads looked up instead of computed."""

    def joined(own: Array, by_frame: Array) -> Array:
        return jnp.concatenate([own[:, None], by_frame[frames]], 1)

    normed = layer_norm(w["norm_q"], query)
    queries, keys, values = map(joined, heads(w["self_att"], normed, normed), shared.heads)
    return feed_forward(w, joined(query, shared.tokens) + attend(w["self_att"], queries, keys, values))


def last_readout_layer(w: Weights, x: Array) -> Array:
    """`layer` for token 0 alone. The value projection is linear, so it follows the weighted sum."""
    attention, normed = w["self_att"], layer_norm(w["norm_q"], x)
    weights = attention_weights(project(attention, "query", normed[:, :1]), project(attention, "key", normed))
    values = jnp.einsum("nhc,chd->nhd", weights[:, :, 0] @ normed, attention["dense_value"]["kernel"])
    return feed_forward(w, x[:, 0] + merge_heads(attention, values))


@jit
def read_out(w: Weights, shared: Memories, queries_txy: Array) -> Array:
    """(queries, 150, 4): x and y in unit coordinates, and two logits."""
    stack = w["track_readout_attn"]
    query, frames = query_tokens(w, queries_txy[:, 1:]), queries_txy[:, 0].astype(jnp.int32)
    x = first_readout_layer(stack["layer_0"], query, shared, frames)
    x = layer(stack["layer_2"], layer(stack["layer_1"], x))
    x = layer_norm(stack["norm_encoder"], last_readout_layer(stack["layer_3"], x))
    return dense(w["track_predictor"], x).reshape(-1, 4, FRAMES).swapaxes(1, 2)

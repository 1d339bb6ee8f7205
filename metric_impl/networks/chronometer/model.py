"""Chronometer's wiring: a video autoencoder's encoder, attention pooling and a small regressor."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.kernels.attention import attend
from metric_impl.kernels.volumes import GROUPS, Layers

Tap = Callable[[str, Tensor], None]
"""Sees each stage's output, under its name, before the next stage overwrites it."""

HEADS = 8
MAX_OFFSET = 64


def forward(layers: Layers, windows: Tensor, tap: Tap) -> Tensor:
    """RGB bytes (windows, T, H, W, 3) → the logarithm of each window's physical FPS."""
    x = windows.float() / 127.5 - 1
    for name, stage in STAGES.items():
        x = stage(layers, name, x)
        tap(name, x)
    x = F.layer_norm(x, x.shape[-1:], *layers.affine("mlp.0"), eps=1e-5)
    return layers.pointwise("mlp.3", F.gelu(layers.pointwise("mlp.1", x)))[:, 0]


def _stem(layers: Layers, name: str, x: Tensor) -> Tensor:
    return layers.by_frame(partial(layers.convolve, name), x)


def _block(layers: Layers, name: str, x: Tensor, widens: bool = False) -> Tensor:
    branch = x
    for half in ("1", "2"):
        branch = layers.spatial(f"{name}.norm{half}", f"{name}.conv{half}", branch)
        branch = layers.mix(f"{name}.conv{half}_tmp", branch)
    if widens:
        x = layers.mix(
            f"{name}.conv3_tmp", layers.by_frame(partial(layers.pointwise, f"{name}.nin_shortcut"), x)
        )
    return x.add_(branch)


def _downsample(layers: Layers, name: str, x: Tensor) -> Tensor:
    def halve(frames: Tensor) -> Tensor:
        return layers.convolve(f"{name}.conv", F.pad(frames, (0, 0, 0, 1, 0, 1)), stride=2, padding=0)

    return layers.by_frame(halve, x)


def _spatial_attention(layers: Layers, name: str, x: Tensor) -> Tensor:
    tokens = layers.normalise(f"{name}.norm", x).flatten(2, 3)
    query, key, value = (layers.pointwise(f"{name}.{part}", tokens) for part in "qkv")
    attended = attend(query.mul_(query.shape[-1] ** -0.5), key, value)
    return x.add_(layers.pointwise(f"{name}.proj_out", attended).view(x.shape))


def _temporal_attention(layers: Layers, name: str, x: Tensor) -> Tensor:
    windows, frames, height, width, channels = x.shape
    pixels = F.group_norm(x.movedim(1, -1).flatten(0, 2), GROUPS, *layers.affine(f"{name}.norm"), eps=1e-5)
    query, key, value = layers.pointwise(f"{name}.qkv", pixels.mT.contiguous()).chunk(3, dim=-1)
    time = torch.arange(frames, device=x.device)
    offsets = (time - time[:, None]).clamp(-MAX_OFFSET, MAX_OFFSET)
    key_offsets = layers.weights[f"{name}.relative_position_k.embeddings_table"][MAX_OFFSET - offsets]
    value_offsets = layers.weights[f"{name}.relative_position_v.embeddings_table"][MAX_OFFSET + offsets]
    # As trained, not as in the textbook: the attended frame's query, the offset reversed, a fourth root.
    relative = torch.einsum("njc,ijc->nij", query, key_offsets) / channels**0.25
    attention = (query @ key.mT / channels**0.5 + relative).softmax(-1)
    attended = attention @ value + torch.einsum("nij,ijc->nic", attention, value_offsets)
    update = layers.pointwise(f"{name}.proj_out", attended)
    return x.add_(update.reshape(windows, height, width, frames, channels).movedim(3, 1))


def _latents(layers: Layers, name: str, x: Tensor) -> Tensor:
    return layers.pointwise(name, layers.spatial("vae.encoder.norm_out", "vae.encoder.conv_out", x))


def _pool(layers: Layers, name: str, x: Tensor) -> Tensor:
    """One learned query attends to every latent. All maps are affine, so it runs on the 8 channels."""
    to_query, to_key, to_value = (layers.weights[f"{name}.to_{part}.weight"] for part in "qkv")
    to_context, context_bias = layers.affine("proj_in")
    query = (to_query @ layers.weights["probe_token"].flatten()).view(HEADS, 1, -1)
    probes = (query @ (to_key @ to_context).unflatten(0, (HEADS, -1)))[:, 0] / query.shape[-1] ** 0.5
    latents = x.flatten(1, 3)
    contexts = F.linear((probes @ latents.mT).softmax(-1) @ latents, to_context, context_bias)
    heads = torch.einsum("nhc,hdc->nhd", contexts, to_value.unflatten(0, (HEADS, -1)))
    return layers.pointwise(f"{name}.to_out.0", heads.flatten(1))


STAGES: dict[str, Callable[[Layers, str, Tensor], Tensor]] = {
    "vae.encoder.conv_in": _stem,
    "vae.encoder.down.0.block.0": _block,
    "vae.encoder.down.0.block.1": _block,
    "vae.encoder.down.0.downsample": _downsample,
    "vae.encoder.down.1.block.0": partial(_block, widens=True),
    "vae.encoder.down.1.block.1": _block,
    "vae.encoder.down.1.downsample": _downsample,
    "vae.encoder.down.2.block.0": partial(_block, widens=True),
    "vae.encoder.down.2.block.1": _block,
    "vae.encoder.down.2.downsample": _downsample,
    "vae.encoder.down.3.block.0": _block,
    "vae.encoder.down.3.block.1": _block,
    "vae.encoder.mid.block_1": _block,
    "vae.encoder.mid.attn_1": _spatial_attention,
    "vae.encoder.mid.attn_1_tmp": _temporal_attention,
    "vae.encoder.mid.block_2": _block,
    "vae.quant_conv": _latents,
    "attn_pool": _pool,
}

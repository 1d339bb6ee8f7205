"""Rewrites of a loaded model that change its results only by rounding. Each works without the others."""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.models.sam2.modeling_sam2 import do_pool, window_partition, window_unpartition

from metric_impl.kernels import onednn

QUERIES_AT_ONCE = 256
MIN_KEYS_FOR_ONEDNN = 1024
BAND_VALUES = 2**19


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention over (batch, head, token, channel). On a CPU, long ones run as explicit oneDNN products."""
    if not onednn.applies(query) or key.shape[2] < MIN_KEYS_FOR_ONEDNN:
        return F.scaled_dot_product_attention(query, key, value)
    out = query.new_empty(*query.shape[:3], value.shape[3])
    for q, k, v, head in zip(*(part.flatten(0, 1) for part in (query, key, value, out)), strict=True):
        score, blend = onednn.Linear(k), onednn.Linear(v.T)
        queries = (q * q.shape[-1] ** -0.5).split(QUERIES_AT_ONCE)
        for chunk, target in zip(queries, head.split(QUERIES_AT_ONCE), strict=True):
            weights = score(chunk)
            target.copy_(blend(torch.softmax(weights, -1, out=weights)))
            del weights  # So that the next chunk gets the same memory.
    return out


class EncoderBlock(nn.Module):
    """A Hiera block that projects before it pads to whole windows, and so spends nothing on the padding.

    Padding would project to the biases. Attention ignores a key bias and passes a value bias through,
    so with the first dropped and the second moved to the output, padding with zeros is the same.
    """

    def __init__(self, block: Any) -> None:
        super().__init__()
        attention, mlp = block.attn, block.mlp
        self.window, self.stride, self.heads = (
            block.window_size,
            block.query_stride,
            attention.num_attention_heads,
        )
        self.norm1, self.norm2, self.shortcut = (
            block.layer_norm1,
            block.layer_norm2,
            getattr(block, "proj", None),
        )
        query_bias, _, value_bias = attention.qkv.bias.chunk(3)
        self.qkv = onednn.Linear(attention.qkv.weight, F.pad(query_bias, (0, 2 * len(query_bias))))
        self.output = onednn.Linear(attention.proj.weight, attention.proj(value_bias))
        self.expand = onednn.Linear(mlp.proj_in.weight, mlp.proj_in.bias, "gelu")
        self.contract = onednn.Linear(mlp.proj_out.weight, mlp.proj_out.bias)

    def forward(self, x: Tensor, **_: Any) -> Tensor:
        if not (self.window and x.is_cpu):
            return self._whole(x)
        # Windows do not interact, so a band of them can go through the whole block in the cache.
        rows = math.ceil(BAND_VALUES / x[0, 0].numel() / self.window) * self.window
        return torch.cat([self._whole(band) for band in x.split(rows, 1)], 1)

    def _whole(self, x: Tensor) -> Tensor:
        normed = self.norm1(x)
        if self.shortcut is not None:
            x = do_pool(self.shortcut(normed), self.stride)
        qkv = self.qkv(normed)
        if self.window:
            qkv, padded = window_partition(qkv, self.window)
        query, key, value = qkv.chunk(3, -1)
        query = do_pool(query, self.stride)
        heads = (
            part.flatten(1, 2).unflatten(2, (self.heads, -1)).transpose(1, 2) for part in (query, key, value)
        )
        attended = attend(*heads).transpose(1, 2).reshape(query.shape)
        if self.window:
            side = query.shape[1]
            padded = [length * side // self.window for length in padded]
            attended = window_unpartition(attended, side, padded, x.shape[1:3])
        x = self.output(attended, x)
        output: Tensor = self.contract(self.expand(self.norm2(x)), x)
        return output


class MemoryAttention(nn.Module):
    """One-headed rotary attention that blends raw values: memories have a quarter of the channels."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.q_proj, self.k_proj = attention.q_proj, attention.k_proj
        # The weights of a blend sum to 1, so the value projection can follow it.
        self.output = onednn.Linear(
            attention.o_proj.weight @ attention.v_proj.weight, attention.o_proj(attention.v_proj.bias)
        )

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        position_embeddings: tuple[Tensor, Tensor],
        num_k_exclude_rope: int = 0,
    ) -> tuple[Tensor, None]:
        query, key = self.q_proj(query), self.k_proj(key)
        rotation = torch.complex(*(part[0, :, ::2] for part in position_embeddings))
        for tokens in query, key[:, :, : key.shape[2] - num_k_exclude_rope]:
            torch.view_as_complex(tokens.view(-1, *rotation.shape, 2)).mul_(rotation)
        return self.output(attend(query, key, value)), None


def rewrite_encoder(model: Any) -> None:
    backbone = model.vision_encoder.backbone
    backbone.blocks = nn.ModuleList(map(EncoderBlock, backbone.blocks))


def rewrite_memory_attention(model: Any) -> None:
    # A GPU keeps the original, since flash attention needs values as wide as keys.
    if model.device.type == "cpu":
        for layer in model.memory_attention.layers:
            layer.self_attn = MemoryAttention(layer.self_attn)
            layer.cross_attn_image = MemoryAttention(layer.cross_attn_image)


def use_onednn(model: Any) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, onednn.Linear(child.weight, child.bias))


def cache_positions(model: Any) -> None:
    backbone, sines = model.vision_encoder.backbone, model.vision_encoder.neck.position_encoding
    backbone._get_pos_embed = cache(backbone._get_pos_embed)
    sines.forward = cache(sines.forward)


SPEEDUPS = (rewrite_encoder, rewrite_memory_attention, use_onednn, cache_positions)

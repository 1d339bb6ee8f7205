"""Attention, and what goes with it: rotary positions and work in bands of windows."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.kernels.layers import Conv, uses_onednn

QUERIES_AT_ONCE = 256
# With fewer queries or keys, packing the keys costs more than oneDNN saves.
MIN_TOKENS = 49
BAND_VALUES = 2**19
# Far below zero a sigmoid is an exponential, and exp(−72) is still a normal number.
SCORE_OFFSET = -72.0
CENTRING_KEYS = 256


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """softmax(query keyᵀ) value over (batch, head, token, channel), unscaled. Values may be narrower."""
    if uses_onednn(query) and min(query.shape[2], key.shape[2]) >= MIN_TOKENS:
        return _attend_by_products(query, key, value)
    return _attend_fused(query, key, value)


def _attend_fused(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if spare := key.shape[3] - value.shape[3]:
        # The fused kernels want values as wide as keys.
        return _attend_fused(query, key, F.pad(value, (0, spare)))[..., :-spare]
    return F.scaled_dot_product_attention(query, key, value, scale=1.0)


def _attend_by_products(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Both products as 1 × 1 convolutions along the queries, with a group for each head of each batch.

    oneDNN can apply a sigmoid, though no exponential, to a product before it is rounded and stored, which
    saves softmax's passes over the scores. Centred keys give each query a score of 0 or more, so its sum
    cannot vanish. Where a sum is too large for the two functions to agree, PyTorch's own kernel takes over.
    """
    batch, heads, keys, _ = key.shape
    centred = key - key[:, :, :: max(1, keys // CENTRING_KEYS)].mean(2, keepdim=True)
    offsets = key.new_full((batch * heads * keys,), SCORE_OFFSET)
    weigh = Conv(centred.flatten(0, 2)[..., None, None], offsets, "sigmoid", groups=batch * heads)
    blend = Conv(value.mT.flatten(0, 2)[..., None, None], groups=batch * heads)
    out = query.new_empty(query.shape[2], batch, heads, value.shape[3])
    for chunk, target in zip(query.split(QUERIES_AT_ONCE, 2), out.split(QUERIES_AT_ONCE), strict=True):
        weights = weigh(chunk.movedim(2, 0).reshape(1, len(target), 1, -1).movedim(3, 1))
        sums = weights.movedim(1, 3).view(-1, batch, heads, keys).sum(3, keepdim=True)
        if sums.max() < torch.finfo(sums.dtype).eps / 2:
            torch.div(blend(weights).movedim(1, 3).view(target.shape), sums, out=target)
        else:
            target.copy_(_attend_fused(chunk, key, value).movedim(2, 0))
        del weights  # So that the next chunk gets the same memory.
    return out.movedim(0, 2)


def rotate(tokens: Tensor, turns: Tensor) -> Tensor:
    """Multiplies pairs of channels by complex `turns` (grid, pairs), in each whole grid of tokens.

    Tokens after the last whole grid stay as they are. `tokens` (batch, token, channel) may be overwritten.
    """
    exact = tokens.float()
    grids = exact[:, : tokens.shape[1] // len(turns) * len(turns)]
    torch.view_as_complex(grids.view(len(tokens), -1, *turns.shape, 2)).mul_(turns)
    return exact.to(tokens.dtype)


def in_bands(block: Callable[[Tensor], Tensor], x: Tensor, window: int) -> Tensor:
    """`block(x)` for (batch, rows, columns, channels) whose bands of `window` rows do not interact.

    On a CPU, a few bands at a time then go through the whole block in the cache.
    """
    if not x.is_cpu:
        return block(x)
    rows = math.ceil(BAND_VALUES / x[0, 0].numel() / window) * window
    return torch.cat([block(band) for band in x.split(rows, 1)], 1)

"""Attention, and what goes with it: rotary positions and work in bands of windows."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.kernels.layers import uses_onednn

BAND_VALUES = 2**19


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """softmax(query keyᵀ) value over (batch, head, token, channel), unscaled. Values may be narrower."""
    if uses_onednn(query):
        from metric_impl.kernels import attention_cpu  # Numba takes a while to import.

        if attention_cpu.suits(query):
            return attention_cpu.attend(query, key, value)
    if spare := key.shape[3] - value.shape[3]:
        # The fused kernels want values as wide as keys.
        return attend(query, key, F.pad(value, (0, spare)))[..., :-spare]
    return F.scaled_dot_product_attention(query, key, value, scale=1.0)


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

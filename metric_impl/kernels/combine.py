"""Small linear combinations of strided tensors, in one pass and without copies. Compiled by Numba.

Winograd's transforms are such combinations. As matrix products they need a copy before and after.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray
from torch import Tensor

Matrix = NDArray[np.float32]


def combine(
    matrix: Matrix,
    sources: Tensor | Sequence[Tensor],
    targets: Tensor,
    bias: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """targets[i] = Σ matrix[i, k] · sources[k] + bias, for float32 (…, …, channels) that do not overlap."""
    if isinstance(sources, Tensor):
        first, start, step = sources[0], sources.data_ptr(), 4 * sources.stride(0)
        addresses = tuple(start + step * index for index in range(len(sources)))
    else:
        first, addresses = sources[0], tuple(source.data_ptr() for source in sources)
        assert all(source.shape == first.shape and source.stride() == first.stride() for source in sources)
    bias = _zeros(first.shape[-1]) if bias is None else bias
    # The kernel works on addresses, so nothing else checks these.
    assert targets.shape == (len(matrix), *first.shape)
    assert (matrix.shape[1], first.shape[-1]) == (len(addresses), len(bias))
    assert all(t.is_cpu and t.dtype == torch.float32 and t.stride(-1) == 1 for t in (first, targets, bias))
    _kernel(len(addresses))(
        matrix,
        addresses,
        first.stride(),
        targets.data_ptr(),
        targets.stride(),
        tuple(first.shape),
        bias.data_ptr(),
        -np.inf if not relu else 0.0,
    )
    return targets


@cache
def _zeros(channels: int) -> Tensor:
    return torch.zeros(channels, dtype=torch.float32, device="cpu")


@intrinsic
def _floats_at(_: Any, address: Any) -> Any:
    pointer = numba.types.CPointer(numba.float32)
    return pointer(address), lambda c, builder, _, values: builder.inttoptr(
        values[0], c.get_value_type(pointer)
    )


@cache
def _kernel(terms: int) -> Callable[..., None]:
    """With the number of terms fixed, the innermost loop unrolls and the one over channels vectorises."""

    def kernel(
        matrix: Matrix,
        sources: tuple[int, ...],
        source_strides: tuple[int, int, int],
        targets: int,
        target_strides: tuple[int, int, int, int],
        shape: tuple[int, int, int],
        bias: int,
        floor: float,
    ) -> None:
        least = np.float32(floor)
        for a in range(shape[0]):
            for b in range(shape[1]):
                source = 4 * (a * source_strides[0] + b * source_strides[1])
                target = targets + 4 * (a * target_strides[1] + b * target_strides[2])
                for row in range(len(matrix)):
                    weights: Any = to_fixed_tuple(matrix[row], terms)  # type: ignore[call-arg]
                    out = _floats_at(target + 4 * row * target_strides[0])
                    for channel in range(shape[2]):
                        total = _floats_at(bias)[channel]
                        for term in range(terms):
                            total += weights[term] * _floats_at(sources[term] + source)[channel]
                        out[channel] = least if total < least else total

    return numba.njit(nogil=True, fastmath={"contract"})(kernel)

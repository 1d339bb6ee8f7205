"""Attention on a CPU that never stores its scores: a block of keys at a time, with one query in each lane.

Scores and weights are then keys × lanes, so softmax needs no step across lanes and the keys no packing.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from metric_impl.kernels.compiling import compiled, kernel
from metric_impl.kernels.lanes import (
    MULTIPLIES_PAIRS,
    WIDTH,
    adjacent,
    at_least,
    exp_below,
    load,
    multiply_add,
    pair,
    spread,
    store,
)
from metric_impl.kernels.products import Floats, multiply
from metric_impl.kernels.threads import OPENMP_PARALLEL, aligned, on_torch_threads

KEYS_AT_ONCE = 102
# Vectors of queries that share one reading of the keys and values.
LARGEST_GROUP = 4
# Enough to hide the cost of a call, and few enough to keep every thread busy to the end.
PRODUCTS_A_JOB = 2**25
# The rows of each query's running sums.
TOP, TOTAL = 0, 1


def suits(query: Tensor) -> bool:
    # PyTorch's own kernel has Intel's matrix unit, which multiplies bfloat16 faster than any vectors.
    pairs = MULTIPLIES_PAIRS and not torch.cpu._is_amx_tile_supported()
    return OPENMP_PARALLEL is not None and (query.dtype == torch.float32 or pairs)


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """As `attention.attend`, for a query that `suits`."""
    (batch, heads, queries, width), (*_, keys, values) = query.shape, value.shape
    assert (key.shape, value.shape[:2]) == ((batch, heads, keys, width), (batch, heads))
    assert all(part.dtype == query.dtype and part.stride(3) == 1 for part in (query, key, value))
    paired = query.dtype == torch.bfloat16
    word, half = (torch.int32, torch.uint16) if paired else (torch.float32, torch.float32)
    parts = query.view(word).numpy(), key.view(word).numpy(), value.view(half).numpy()
    out = query.new_empty(batch, queries, heads, values, dtype=torch.float32).transpose(1, 2)
    vectors = math.ceil(queries / WIDTH)
    size = max(1, min(LARGEST_GROUP, vectors, batch * heads * vectors // (2 * torch.get_num_threads())))
    groups, results = batch * heads * math.ceil(vectors / size), out.numpy()
    jobs = min(groups, 1 + groups * size * WIDTH * (keys + WIDTH) * (width + values) // PRODUCTS_A_JOB)

    def run(job: int) -> None:
        lanes, blends, sums = (_zeros(size, rows, WIDTH) for rows in (width, values, 2))
        pairs = np.empty((KEYS_AT_ONCE // 2, values), np.int32) if paired else None
        scratch = lanes.view(parts[0].dtype), blends, sums, _zeros(KEYS_AT_ONCE, WIDTH), pairs
        _attend(*parts, results, groups * job // jobs, groups * (job + 1) // jobs, *scratch)

    on_torch_threads(run, jobs)
    return out.to(query.dtype)


def _zeros(*shape: int) -> Floats:
    (array := aligned(math.prod(shape))).fill(0)
    return array.reshape(shape)


@kernel
def _attend(
    query: NDArray[Any],
    key: NDArray[Any],
    value: NDArray[Any],
    out: Floats,
    first_group: int,
    end_group: int,
    lanes: NDArray[Any],
    blends: Floats,
    sums: Floats,
    scores: Floats,
    pairs: NDArray[np.int32] | None,
) -> None:
    size = len(lanes) * WIDTH
    groups_a_head = -(-query.shape[2] // size)
    for group in range(first_group, end_group):
        batch, head = divmod(group // groups_a_head, query.shape[1])
        first = group % groups_a_head * size
        queries, results = query[batch, head, first : first + size], out[batch, head, first : first + size]
        for index in range(len(queries)):
            row, lane = adjacent(queries[index]), lanes[index // WIDTH, :, index % WIDTH]
            for channel in range(len(row)):
                lane[channel] = row[channel]
        for start in range(0, key.shape[2], KEYS_AT_ONCE):
            keys = key[batch, head, start : start + KEYS_AT_ONCE]
            values = value[batch, head, start : start + KEYS_AT_ONCE]
            if pairs is not None:
                _pair_values(values, pairs)
            for vector in range(-(-len(queries) // WIDTH)):
                blend, weights = blends[vector], scores[: len(keys)]
                multiply(keys, lanes[vector], weights, None)
                _weigh(weights, blend, sums[vector], start == 0)
                if pairs is None:
                    multiply(values.T, weights, blend, blend)
                else:
                    multiply(pairs[: _pair_weights(weights)].T, weights, blend, blend)
        for index in range(len(queries)):
            share = np.float32(1) / sums[index // WIDTH, TOTAL, index % WIDTH]
            result, blended = adjacent(results[index]), blends[index // WIDTH, :, index % WIDTH]
            for channel in range(len(result)):
                result[channel] = blended[channel] * share


@compiled
def _weigh(scores: Floats, blend: Floats, sums: Floats, first: bool) -> None:
    """Turns scores into weights, relative to the top score so far. What was weighed before shrinks."""
    top = before = load(scores, 0) if first else load(sums, TOP)
    for row in range(len(scores)):
        top = at_least(top, load(scores, row))
    shrink = exp_below(before, top)
    total = spread(0.0) if first else multiply_add(load(sums, TOTAL), shrink, 0.0)
    for channel in range(len(blend)):
        store(blend, channel, spread(0.0) if first else multiply_add(load(blend, channel), shrink, 0.0))
    for row in range(len(scores)):
        weight = exp_below(load(scores, row), top)
        total = multiply_add(weight, 1.0, total)
        store(scores, row, weight)
    store(sums, TOP, top)
    store(sums, TOTAL, total)


@compiled
def _pair_weights(weights: Floats) -> int:
    """Puts each two keys' weights side by side, in the first rows. Says how many those are."""
    whole, odd = divmod(len(weights), 2)
    for row in range(whole):
        store(weights, row, pair(load(weights, 2 * row), load(weights, 2 * row + 1)))
    if odd:
        store(weights, whole, pair(load(weights, 2 * whole), spread(0.0)))
    return whole + odd


@compiled
def _pair_values(values: NDArray[np.uint16], pairs: NDArray[np.int32]) -> None:
    for row in range(0, len(values), 2):
        low, high = adjacent(values[row]), adjacent(values[min(row + 1, len(values) - 1)])
        both = adjacent(pairs[row // 2])
        for channel in range(len(both)):
            both[channel] = low[channel] | high[channel] << 16

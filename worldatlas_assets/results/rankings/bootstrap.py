"""Seeded 95 % bootstrap intervals over cases, for many means at once."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

RESAMPLES = 2000
SEED = 0
TAIL = 0.025
CASES_AT_ONCE = 4096

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """NaN where there is no value, and in the bounds where there is only one."""

    mean: Floats
    low: Floats
    high: Floats


def estimate(values: Floats, weights: Floats) -> Estimate:
    """Weighted sums of metric means, shaped (board, series).

    `values` is (metric, series, case) with NaN for no score, and `weights` is (board, metric).
    A resample draws whole cases, so the metrics of one video stay together.
    """
    present = ~np.isnan(values)
    counts = present.sum(axis=2)
    divisors = np.maximum(counts, 1)
    means = np.nansum(values, axis=2) / divisors
    fewest = np.array([counts[row > 0].min(axis=0) for row in weights])
    mean = np.where(fewest > 0, weights @ means, np.nan)

    # How far one more draw of a case moves its mean. A case without a score moves nothing, so every
    # series shares the same resamples and the whole bootstrap is one matrix product.
    pull = np.where(present, (values - means[..., None]) / divisors[..., None], 0).astype(np.float32)
    draws, moves = _draw_counts(values.shape[2]), np.zeros((*values.shape[:2], RESAMPLES), np.float32)
    for start in range(0, len(draws), CASES_AT_ONCE):
        cases = slice(start, start + CASES_AT_ONCE)
        moves += pull[..., cases] @ draws[cases].astype(np.float32)
    shifts = np.tensordot(weights.astype(np.float32), moves, axes=1)
    below, above = np.quantile(shifts, [TAIL, 1 - TAIL], axis=2) * _widening(fewest)
    return Estimate(mean, mean + below, mean + above)


def optional(number: float) -> float | None:
    return None if np.isnan(number) else float(number)


@lru_cache(maxsize=2)
def _draw_counts(cases: int) -> NDArray[np.uint8]:
    """How often each resample draws each case, shaped (case, resample)."""
    random, counts = np.random.default_rng(SEED), np.zeros((RESAMPLES, cases), np.uint8)
    for resample in counts:
        resample[:] = np.bincount(random.integers(max(cases, 1), size=cases), minlength=cases)
    return counts.T


def _widening(counts: NDArray[np.int64]) -> Floats:
    """The plain bootstrap takes the sample's spread for the true one; Student's t allows for its error."""
    freedom = np.where(counts > 1, counts - 1, np.nan)
    return np.asarray(np.sqrt(counts / freedom) * stdtrit(freedom, TAIL) / ndtri(TAIL))

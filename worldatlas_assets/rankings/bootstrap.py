"""Seeded 95 % bootstrap intervals over cases, for many means at once."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

RESAMPLES = 2000
SEED = 0
TAIL = 0.025
CASES_AT_ONCE = 4096
# Sums of the same scores in another order differ in their last bits, which must not break a tie.
TIE_DECIMALS = 12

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
    metrics, series, cases = values.shape
    absent = np.isnan(values)
    counts = cases - absent.sum(axis=2)
    divisors = np.maximum(counts, 1)[..., None]
    means = np.where(absent, 0, values).sum(axis=2, keepdims=True) / divisors
    fewest = np.array([counts[row > 0].min(axis=0) for row in weights])
    mean = np.where(fewest > 0, weights @ means[..., 0], np.nan)

    # How far one more draw of a case moves its mean. A case without a score moves nothing, so every
    # series shares the same resamples and the whole bootstrap is one matrix product.
    pull = np.where(absent, 0, ((values - means) / divisors).astype(np.float32))
    pull = pull.reshape(metrics * series, cases)
    draws, moves = _draw_counts(cases), np.zeros((metrics * series, RESAMPLES), np.float32)
    for start in range(0, cases, CASES_AT_ONCE):
        some = slice(start, start + CASES_AT_ONCE)
        moves += pull[:, some] @ draws[some].astype(np.float32)
    shifts = np.tensordot(weights.astype(np.float32), moves.reshape(metrics, series, RESAMPLES), axes=1)
    below, above = ends(shifts * _widening(fewest).astype(np.float32)[..., None])
    return Estimate(mean, mean + below, mean + above)


def ends(resamples: NDArray[Any]) -> tuple[Floats, Floats]:
    """Of the middle 95 % along the last axis. A vectorised sort is several times faster than np.quantile."""
    ordered = np.sort(resamples, axis=-1)

    def at(share: float) -> Floats:
        place, beyond = divmod(share * (RESAMPLES - 1), 1)
        before, after = (ordered[..., int(place) + step].astype(np.float64) for step in (0, 1))
        return np.asarray(before + beyond * (after - before))

    return at(TAIL), at(1 - TAIL)


def mean_over_cases(values: Floats) -> Floats:
    """Along the last axis, passing over NaN. NaN where there is nothing else."""
    present = ~np.isnan(values)
    counts = present.sum(axis=-1)
    return np.asarray(np.where(present, values, 0).sum(axis=-1) / np.where(counts, counts, np.nan))


def optional(number: float) -> float | None:
    return None if math.isnan(number) else float(number)


@lru_cache(maxsize=16)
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

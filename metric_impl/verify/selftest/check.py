"""One comparison with a recorded reference output."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

RECORDED = Path(__file__).parent / "recorded"


@dataclass(frozen=True)
class Check:
    case: str
    quantity: str
    error: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


def largest_error(actual: ArrayLike, expected: ArrayLike) -> float:
    """NaN or infinity, which pass no tolerance, when values are not finite or shapes differ."""
    ours, theirs = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    return float(np.abs(ours - theirs).max()) if ours.shape == theirs.shape else float("inf")

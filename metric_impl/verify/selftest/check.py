"""One comparison with a recorded reference output."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RECORDED = Path(__file__).parent / "recorded"


class Tolerance(NamedTuple):
    """Indexed by whether the arithmetic is reduced: half precision or TF32."""

    float32: float
    reduced: float


FLOW_FIELD = Tolerance(5e-4, 0.5)
FLOW_MEDIAN = Tolerance(2e-4, 0.15)
MASK_OVERLAP = Tolerance(1e-3, 5e-3)
"""Of 1 − IoU."""
TRACK_POSITIONS = Tolerance(2e-3, 0.1)
LOG_FPS = Tolerance(1e-4, 0.03)


@dataclass(frozen=True)
class Check:
    case: str
    quantity: str
    error: float
    tolerance: float
    binding: bool = True
    """False if the tolerance is only our expectation. Such a check reports, and refuses nothing."""

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance

    def __str__(self) -> str:
        return (
            f"On {self.case}, {self.quantity} is {self.error:.3g} and should be {self.tolerance:g} at most."
        )


def largest_error(actual: ArrayLike, expected: ArrayLike) -> float:
    """NaN or infinity, which pass no tolerance, when values are not finite or shapes differ."""
    ours, theirs = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    return float(np.abs(ours - theirs).max()) if ours.shape == theirs.shape else float("inf")

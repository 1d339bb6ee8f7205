"""How far the engines' results may differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metric_impl.selftest.check import largest_error

# In float32, and in a GPU's reduced precision where a bound for it is known.
TOLERANCES: dict[str, tuple[float, float | None]] = {
    "pair medians (px)": (2e-4, 0.15),
    "maxima (px)": (5e-4, 0.5),
    "1 − IoU": (1e-3, None),
    "tracks (px)": (2e-3, None),
    "raw": (3e-3, None),
    "log FPS": (1e-4, 0.03),
}


@dataclass(frozen=True)
class Difference:
    quantity: str
    largest: float | None
    """None if the results differ in shape or are not finite."""
    tolerance: float | None
    passed: bool | None
    """None without a tolerance."""


def differences(ours: Mapping[str, Any], theirs: Mapping[str, Any], reduced: bool) -> list[Difference]:
    found = []
    for quantity, values in ours.items():
        if not np.size(values) and not np.size(theirs[quantity]):
            continue
        error = (_overlap_shortfall if quantity == "1 − IoU" else largest_error)(values, theirs[quantity])
        tolerance = TOLERANCES[quantity][reduced]
        if math.isfinite(error):
            found.append(
                Difference(quantity, error, tolerance, None if tolerance is None else error <= tolerance)
            )
        else:
            found.append(Difference(quantity, None, tolerance, False))
    return found


def verdict(outcomes: Sequence[bool | None]) -> bool | None:
    """False if any failed, True if all passed, and None if some were not judged."""
    return False if False in outcomes else (bool(outcomes) and all(outcomes)) or None


def _overlap_shortfall(ours: Sequence[NDArray[np.uint8]], theirs: Sequence[NDArray[np.uint8]]) -> float:
    """Of the worst pair of bit-packed masks. Two empty masks agree."""
    if len(ours) != len(theirs):
        return math.inf
    return max(
        int(np.bitwise_count(a ^ b).sum()) / max(1, int(np.bitwise_count(a | b).sum()))
        for a, b in zip(ours, theirs, strict=True)
    )

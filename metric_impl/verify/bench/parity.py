"""How far the engines' results may differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metric_impl.verify.selftest.check import (
    FLOW_FIELD,
    FLOW_MEDIAN,
    LOG_FPS,
    MASK_OVERLAP,
    TRACK_POSITIONS,
    largest_error,
)

# In float32, and in reduced precision where a bound on the largest difference is known.
TOLERANCES: dict[str, tuple[float, float | None]] = {
    "pair medians (px)": FLOW_MEDIAN,
    "maxima (px)": FLOW_FIELD,
    "1 − IoU": MASK_OVERLAP,
    "tracks (px)": (TRACK_POSITIONS.float32, None),
    "raw": (3e-3, None),
    "log FPS": LOG_FPS,
}


@dataclass(frozen=True)
class Difference:
    quantity: str
    largest: float | None
    """None if the results differ in shape or are not finite."""
    tolerance: float | None
    passed: bool | None
    """None without a tolerance."""
    compared: int
    """How many pairs, masks, tracks or windows."""
    beyond: int
    """How many of them are outside the tolerance."""


def differences(
    ours: Mapping[str, Sequence[Any]],
    theirs: Mapping[str, Sequence[Any]],
    reduced: bool,
    generated: bool = False,
) -> list[Difference]:
    found = []
    for quantity, items in ours.items():
        distance = _overlap_shortfall if quantity == "1 − IoU" else largest_error
        pairs = zip_longest(items, theirs[quantity])
        errors = np.array([math.inf if a is None or b is None else distance(a, b) for a, b in pairs])
        if not errors.size:
            continue
        tolerance, finite = TOLERANCES[quantity][reduced], np.isfinite(errors)
        if reduced and generated and quantity == "1 − IoU":
            tolerance = None  # Their masks are noise around zero, which any rounding redraws.
        beyond = int((~finite if tolerance is None else ~(errors <= tolerance)).sum())
        passed = None if tolerance is None and not beyond else not beyond
        largest = float(errors.max()) if finite.all() else None
        found.append(Difference(quantity, largest, tolerance, passed, len(errors), beyond))
    return found


def verdict(outcomes: Sequence[bool | None]) -> bool | None:
    """False if any failed, True if all passed, and None if some were not judged."""
    if False in outcomes:
        return False
    return True if outcomes and all(outcomes) else None


def _overlap_shortfall(ours: NDArray[np.uint8], theirs: NDArray[np.uint8]) -> float:
    """Of two bit-packed masks. Two empty masks agree."""
    return int(np.bitwise_count(ours ^ theirs).sum()) / max(1, int(np.bitwise_count(ours | theirs).sum()))

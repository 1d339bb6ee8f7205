"""The tensors that each network needs, and stand-in values for them."""

import json
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = Mapping[str, NDArray[np.float32]]

LAYOUTS = Path(__file__).parent / "layouts"
"""NAME.json for each checkpoint that we read ourselves, and in NAME/ the companions of generated weights."""


@cache
def layout(checkpoint: str) -> dict[str, dict[str, Any]]:
    """Each tensor's `shape`, and the `low` and `high` of its generated values."""
    text = (LAYOUTS / f"{checkpoint}.json").read_bytes()
    return dict(json.loads(text))


def generate(checkpoint: str) -> Tensors:
    """Reproducible weights for conformance and timing. They estimate no real motion."""
    return {
        name: np.random.RandomState(zlib.crc32(name.encode()))
        .uniform(entry["low"], entry["high"], entry["shape"])
        .astype(np.float32)
        for name, entry in layout(checkpoint).items()
    }

"""What a stage learns about one video."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Facts = dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    facts: Facts
    """Small JSON values: all that a metric may read."""
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    """What later stages and the app's pictures need. Stored compressed."""

"""One pass over one video, described so that it can be sent to another machine."""

from dataclasses import dataclass
from pathlib import Path

from metric_impl.errors import Unscored
from metric_impl.evidence.record import Evidence
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.recipe import Recipe

Outcome = Evidence | Unscored


@dataclass(frozen=True)
class Job:
    path: Path
    sample_id: str
    stages: tuple[str, ...]
    """All of one pass."""
    recipe: Recipe
    masks: MaskSource | None = None
    stored_masks: Evidence | None = None
    """Needed for "contrast" without "masks"."""

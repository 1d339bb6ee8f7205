"""One pass over one video, described so that it can be sent to another machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metric_impl.evidence import Evidence
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.recipe import Recipe

if TYPE_CHECKING:
    from metric_impl.inputs.video import Video


@dataclass(frozen=True)
class Job:
    video: "Path | Video"
    stages: tuple[str, ...]
    """All of one pass."""
    recipe: Recipe
    sample_id: str
    masks: MaskSource | None = None
    input_image: Path | None = None
    fps: float | None = None
    """The rate that the case declares."""
    stored: Mapping[str, Evidence[Any]] = field(default_factory=dict)
    """The evidence of the other stages that these need."""

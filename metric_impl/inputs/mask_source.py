"""Where a case's masks are, and what is known about them. Standard library only."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Geometry types that follow from the image's and the frame's sizes alone.
PER_MODEL_TYPES = (
    "resize",
    "resize_center_crop",
    "resize_center_crop_floor",
    "resize_center_crop_ceil",
    "ceil_floor",
    "resize_center_crop_ceil_floor",
    "even_trim_ceil_floor",
    "resize_center_crop_trunc_floor",
    "pil_fit",
    "source_crop_resize",
    "source_crop_th_tw_resize",
    "letterbox",
)


@dataclass(frozen=True)
class MaskSource:
    files: "tuple[Path | NDArray[np.bool_], ...]"
    """One image or array an instance."""
    meta: Path | None = None
    """The folder's meta.json, if it has one."""
    input_path: Path | None = None
    """The conditioning image, or a video whose first frame counts. None: the prediction's first frame."""
    relative_path: str | None = None
    """The manifest's key for the input image, which meta.json repeats."""
    declared_count: int | None = None
    """The manifest's `mask_count`."""
    has_mask: bool | None = None
    geometry: dict[str, Any] | None = None
    """Upstream's `conditioning_geometry`, or a model's declaration without sizes. None: estimate it."""
    verify: bool = True
    """Whether to check declared geometry against the first frame. Estimated geometry always is."""

"""Where a case's masks are, and what is known about them. Standard library only."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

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


class DeclaredGeometry(TypedDict, total=False):
    """Upstream's `conditioning_geometry`, or a model's declaration, whose sizes may be left out.

    It travels as written, because evidence is keyed by it. `parse_geometry` checks it, video by video.
    """

    type: str
    source_size: list[int]
    output_size: list[int]
    resize: list[int]
    crop: list[int]
    exif_orientation: int | None
    layout: dict[str, object]
    evidence: object


class GeometryRecord(TypedDict):
    """Take `source_box` of the source, stretch it to `resize`, and keep `crop`."""

    type: str
    source_size: list[int]
    source_box: list[float]
    resize: list[int]
    crop: list[int]
    output_size: list[int]


class MatchRecord(TypedDict):
    method: str
    correlation: NotRequired[float]
    minimum_correlation: NotRequired[float]
    detail_correlation: NotRequired[float]
    measured_at: NotRequired[GeometryRecord]
    """Where the image was found, if that is not quite where it was declared."""


class AlignmentRecord(GeometryRecord):
    """How a case's masks were carried onto a video's first frame."""

    origin: str
    """declared, estimated or first_frame."""
    frame_size: list[int]
    verified: bool
    evidence: MatchRecord
    dropped_instances: list[str]
    declared_evidence: NotRequired[object]
    input_view: NotRequired[str]
    """upright or stored, for an image with an EXIF orientation."""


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
    geometry: DeclaredGeometry | None = None
    """None: estimate it."""
    verify: bool = True
    """Whether to check declared geometry against the first frame. Estimated geometry always is."""

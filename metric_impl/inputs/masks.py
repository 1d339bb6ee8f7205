"""Carries a case's masks from its input image onto a video's first frame."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from metric_impl.errors import Failed, NotApplicable
from metric_impl.inputs.alignment import Match, check_geometry, displacement, estimate_view
from metric_impl.inputs.conditioning import InputImage, is_clip, read_input
from metric_impl.inputs.excerpt import continues
from metric_impl.inputs.geometry import Geometry, Size, named_geometry, parse_geometry, size_of
from metric_impl.inputs.images import read_mask, turn_as_stored, turn_upright
from metric_impl.inputs.mask_meta import check_listing
from metric_impl.inputs.mask_source import AlignmentRecord, MaskSource
from metric_impl.inputs.misreading import check_ends, mismatch
from metric_impl.inputs.video import Frame, Video, open_video

if TYPE_CHECKING:
    from metric_impl.networks.interfaces import MaskTracker

# As a share of the frame's long side: how far a declared geometry may be from what the frame shows.
_MAX_DECLARATION_ERROR = 0.02
# Masks are followed through an input clip on about this many frames a second.
_FOLLOWING_RATE = 8


@dataclass(frozen=True)
class Prompts:
    masks: list[NDArray[np.bool_]]
    """One (H, W) array for each instance that is in the frame."""
    alignment: AlignmentRecord


@dataclass(frozen=True)
class _Alignment:
    geometry: Geometry
    origin: str
    view: str = "upright"
    match: Match | None = None


def load_prompts(
    source: MaskSource, video: Video, tracker: "Callable[[], MaskTracker] | None" = None
) -> Prompts:
    """The masks at the decoded size, or `Unscored`. `tracker` brings them to the end of an input clip."""
    check_listing(source)
    frame_size = (video.width, video.height)
    if source.input_path is None:
        image = InputImage(Image.new("1", frame_size))
        alignment = _Alignment(named_geometry("resize", frame_size, frame_size), "first_frame")
    else:
        image = read_input(source.input_path, continues(video))
        alignment = align(source, image, video)
    names = [file.name if isinstance(file, Path) else f"masks[{n}]" for n, file in enumerate(source.files)]
    drawn = [_source_mask(*each, image, alignment) for each in zip(source.files, names, strict=True)]
    if continues(video) and source.input_path and is_clip(source.input_path):
        drawn = _at_the_end(open_video(source.input_path), drawn, tracker)
    masks = [np.array(alignment.geometry.apply(mask, frame_size)) for mask in drawn]
    union = np.logical_or.reduce(masks)
    if not union.any():
        message = "The generator's crop leaves none of the masked objects in the frame."
        raise NotApplicable("conditioning_crop_has_no_foreground", message)
    if union.all():
        message = "The masks cover the whole frame, so there is no background to compare with."
        raise NotApplicable("conditioning_crop_has_no_background", message)
    record: AlignmentRecord = {
        **alignment.geometry.to_json(),  # type: ignore[typeddict-item]
        "origin": alignment.origin,
        "frame_size": list(frame_size),
        "verified": alignment.match is not None,
        "evidence": alignment.match.evidence() if alignment.match else {"method": "not_checked"},
        "dropped_instances": [name for name, mask in zip(names, masks, strict=True) if not mask.any()],
    }
    if alignment.origin == "declared" and source.geometry and "evidence" in source.geometry:
        record["declared_evidence"] = source.geometry["evidence"]
    if alignment.match and alignment.match.geometry != alignment.geometry:
        record["evidence"]["measured_at"] = alignment.match.geometry.to_json()
    if image.orientation != 1:
        record["input_view"] = alignment.view
    return Prompts([mask for mask in masks if mask.any()], record)


def align(source: MaskSource, image: InputImage, video: Video) -> _Alignment:
    views = image.views()
    if source.input_path and (source.verify or source.geometry is None):
        check_ends(source.input_path, video)
    if source.geometry is None:
        view, match = _verified_estimate(views, video, source)
        return _Alignment(match.geometry, "estimated", view, match)
    declared, frame_size = source.geometry, (video.width, video.height)
    fitting = {name: view for name, view in views.items() if declared.get("source_size") == [*size_of(view)]}
    views = fitting or views
    if not source.verify:
        view = next(iter(views))
        return _Alignment(parse_geometry(declared, size_of(views[view]), frame_size), "declared", view)
    geometries = {name: parse_geometry(declared, size_of(view), frame_size) for name, view in views.items()}
    frame = video.first_frame()
    for view, geometry in geometries.items():
        if (match := check_geometry(views[view], frame, geometry)).faithful:
            return _Alignment(geometry, "declared", view, match)
    # A redrawn frame cannot contradict the declaration, but it must still show the same scene.
    view, found = _verified_estimate(views, video, source)
    _check_agreement(geometries[view], found, frame_size)
    return _Alignment(geometries[view], "declared", view, found)


def _verified_estimate(views: dict[str, Frame], video: Video, source: MaskSource) -> tuple[str, Match]:
    view, match = estimate_view(views, video.first_frame())
    if not match.verified:
        raise mismatch(str(source.input_path), views[view], video, match.correlation)
    return view, match


def _at_the_end(
    clip: Video, masks: list[Image.Image], tracker: "Callable[[], MaskTracker] | None"
) -> list[Image.Image]:
    if tracker is None:
        raise Failed("no_tracker", "This stage has no tracker to follow the masks to the input's last frame.")
    stride = max(1, round((clip.fps or 0) / _FOLLOWING_RATE))
    chosen = {*range(0, clip.frame_count, stride), clip.frame_count - 1}
    frames = (frame for index, frame in enumerate(clip.frames()) if index in chosen)
    [last] = deque(tracker().follow(frames, len(chosen), list(map(np.array, masks))), 1)
    if not last.any():
        raise NotApplicable("subject_left_input", "The masked objects are gone by the input's last frame.")
    return list(map(Image.fromarray, last))


def _check_agreement(declared: Geometry, found: Match, frame_size: Size) -> None:
    error = displacement(found.geometry, declared, frame_size)
    if found.faithful and error > _MAX_DECLARATION_ERROR * max(frame_size):
        raise Failed(
            "geometry_mismatch",
            f"The declared geometry, {declared.type}, misplaces the masks by {error:.0f} pixels: the first "
            f"frame shows {found.geometry.type}. Correct it, or remove it to have it estimated.",
        )


def _source_mask(
    file: Path | NDArray[np.bool_], name: str, image: InputImage, alignment: _Alignment
) -> Image.Image:
    """One instance, turned as the generator saw the image."""
    mask, path = (read_mask(file), str(file)) if isinstance(file, Path) else (Image.fromarray(file), name)
    if mask.getbbox() is None:
        raise Failed("empty_mask", f"The mask {path} is all black. Draw the object in white, or remove it.")
    upright_size = image.stored.size[::-1] if image.orientation >= 5 else image.stored.size
    if mask.size != upright_size and mask.size == image.stored.size:
        mask = turn_upright(mask, image.orientation)
    if mask.size != upright_size:
        drawn_on = "the first frame" if alignment.origin == "first_frame" else "the input image"
        raise Failed(
            "mask_mismatch",
            f"The mask {path} is {mask.width}×{mask.height}, and {drawn_on} is "
            f"{upright_size[0]}×{upright_size[1]}. Draw the mask at that size.",
        )
    return turn_as_stored(mask, image.orientation) if alignment.view == "stored" else mask

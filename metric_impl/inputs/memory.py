"""Frames and masks that are in memory, as NumPy arrays or torch tensors."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metric_impl.errors import SettingsError
from metric_impl.inputs.limits import MAX_FRAME_SIDE, MAX_FRAMES
from metric_impl.inputs.video import Video, open_video

MAX_HELD_BYTES = 2**29
FRAMES = "RGB frames, (T, H, W, 3) and uint8"


def video_of(frames: object, fps: float | None) -> Video:
    """Copies the frames, so that the caller may reuse its buffer."""
    array = _array(frames, f"A video is a path, or {FRAMES}")
    if array.ndim != 4 or array.shape[3] != 3 or not array.size:
        hint = " Move the channels last." if array.ndim == 4 and 3 in array.shape[:2] else ""
        raise SettingsError(f"Expected {FRAMES}; got the shape {array.shape}.{hint}")
    if array.dtype != np.uint8:
        # 0 to 1, −1 to 1 and 0 to 255 are all in use, and a dark clip does not show which.
        raise SettingsError(f"Expected {FRAMES}; got {array.dtype}. Scale them to 0–255, round and convert.")
    count, height, width, _ = array.shape
    if count > MAX_FRAMES or max(height, width) > MAX_FRAME_SIDE:
        raise SettingsError(f"The limits are {MAX_FRAMES:,} frames and {MAX_FRAME_SIDE:,} pixels on a side.")
    return Video(Path("the clip"), width, height, count, fps, held=list(np.array(array, order="C")))


def mask_of(mask: object) -> NDArray[np.bool_]:
    array = _array(mask, "A mask is a path, or an (H, W) array")
    if array.ndim != 2 or not array.size:
        raise SettingsError(f"Each mask is one (H, W) array, in a list; got the shape {array.shape}.")
    if array.dtype.kind == "f" and not np.isin(array, (0, 1, 255)).all():
        raise SettingsError("A mask holds fractions or logits. Give booleans, such as mask > 0.5.")
    return np.asarray(array > 0)


def decoded(video: Path | Video) -> Path | Video:
    """The video in memory, if it is small enough. Whatever is wrong with it is left for scoring to report."""
    with suppress(Exception):
        opened = open_video(video) if isinstance(video, Path) else video
        small = 3 * opened.width * opened.height * opened.frame_count <= MAX_HELD_BYTES
        return replace(opened, held=list(opened.frames())) if small and opened.held is None else opened
    return video


def _array(value: Any, expected: str) -> NDArray[Any]:
    def plain(item: Any) -> Any:
        if not hasattr(item, "detach"):
            return item
        # NumPy has no bfloat16.
        return (item.float() if item.is_floating_point() else item).detach().cpu().numpy()

    with suppress(ValueError, TypeError):
        listed = isinstance(value, Sequence) and not isinstance(value, bytes)
        array = np.asarray(list(map(plain, value)) if listed else plain(value))
        if array.ndim and array.dtype.kind in "biuf":
            return array
    raise SettingsError(f"{expected}; got {type(value).__name__}.")

"""Notices what can give a video a misleading score: blank frames, cuts, or no motion at all."""

from collections.abc import Callable
from dataclasses import replace
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.video import Frame, Video

Thumbnail = NDArray[np.uint8]

_SIDE = 48
# In grey levels of a thumbnail, where grain and compression noise have averaged out.
_BLANK_RANGE = 8
_NOISE = 4
# A cut leaves at least this much of a picture unexplained, and several times what the steps around it do.
_CUT_CHANGE = 0.35
_CUT_CONTRAST = 4
_NEIGHBOURS = 3
# The margin is how far the camera may move between two frames.
_MIDDLE = slice(_SIDE // 6, -_SIDE // 6)


def is_blank(picture: NDArray[np.uint8]) -> bool:
    """Whether an RGB or grey picture of any size is of one flat shade."""
    return int(np.ptp(_thumbnail(picture))) <= _BLANK_RANGE


def watch(video: Video) -> tuple[Video, Callable[[], list[str]]]:
    """The same video, and a function that gives its flags from the frames that were read through it.

    That function decodes the video itself only if no reader got to the end, and can then raise `Failed`.
    """
    seen: dict[int, Thumbnail] = {}

    def tap(index: int, frame: Frame) -> None:
        if index not in seen:
            seen[index] = _thumbnail(frame)

    watched = replace(video, tap=tap)

    def flags() -> list[str]:
        if len(seen) < video.frame_count:
            for _ in watched.frames():
                pass
        shown = [seen[index] for index in range(video.frame_count) if not is_blank(seen[index])]
        pictures = _without_repeats(shown)
        found = {
            "blank_frames": len(shown) < len(seen),
            "cuts": _has_cut(pictures),
            "frozen": len(pictures) == 1,
        }
        return [name for name, present in found.items() if present]

    return watched, flags


def _thumbnail(picture: NDArray[np.uint8]) -> Thumbnail:
    # A whole ratio takes OpenCV's quick path, and 36 samples a pixel are enough to average noise out.
    sampled = picture if picture.shape == (_SIDE, _SIDE) else cv2.resize(picture, (6 * _SIDE, 6 * _SIDE))
    grey = cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else sampled
    return np.asarray(cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def _without_repeats(thumbnails: list[Thumbnail]) -> list[Thumbnail]:
    """Each is compared with the last that was kept, so that slow motion adds up."""
    kept = thumbnails[:1]
    for thumbnail in thumbnails[1:]:
        if cv2.absdiff(thumbnail, kept[-1]).max() > _NOISE:
            kept.append(thumbnail)
    return kept


def _has_cut(pictures: list[Thumbnail]) -> bool:
    """Fast motion changes many frames in a row. A cut changes one."""
    changes = list(map(_change, pictures, pictures[1:]))
    for index, change in enumerate(changes):
        around = changes[max(0, index - _NEIGHBOURS) : index] + changes[index + 1 : index + 1 + _NEIGHBOURS]
        if change >= _CUT_CHANGE and change >= _CUT_CONTRAST * median(around or [0]):
            return True
    return False


def _change(before: Thumbnail, after: Thumbnail) -> float:
    """From 0, if a shift and a change of exposure explain the next picture, to about 1."""
    return 1 - float(cv2.matchTemplate(after, before[_MIDDLE, _MIDDLE], cv2.TM_CCOEFF_NORMED).max())

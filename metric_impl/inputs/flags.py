"""Notices what can give a video a misleading score: blank frames, cuts, or motion that stops."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.video import Frame, Video

Thumbnail = NDArray[np.uint8]
Floats = NDArray[np.float32]

_SIDE = 48
# In grey levels of a thumbnail, where grain and compression noise have averaged out.
_BLANK_RANGE, _NOISE = 8, 4
# The largest change in a still, as a share of its range of greys: over a whole clip, and over its end.
_STILL_CLIP, _STILL_END = 0.15, 0.05
# A still end lasts so many seconds at least, and this share of the clip.
_END_SECONDS, _END_SHARE = 0.6, 0.25
_USUAL_FPS = 16
# Likeness, from 0 to 1: of the layout, which spares the search, and of all that is compared.
_SAME_LAYOUT, _SAME_SCENE = 0.7, 0.37
# The seconds of wipes and dissolves. On the way, at most this share of the change is no blend.
_TRANSITIONS, _NO_BLEND = (0.25, 0.5, 1.0), 0.12
_ZOOMS = [2 ** (eighths / 8) for eighths in range(11)]


def is_blank(picture: NDArray[np.uint8]) -> bool:
    """Whether an RGB or grey picture of any size is of one flat shade."""
    return int(np.ptp(thumbnail(picture))) <= _BLANK_RANGE


def thumbnail(picture: NDArray[np.uint8]) -> Thumbnail:
    if picture.shape == (_SIDE, _SIDE):
        return picture
    # A whole ratio takes OpenCV's quick path, and 36 samples a pixel are enough to average noise out.
    sampled = cv2.resize(picture, (6 * _SIDE, 6 * _SIDE))
    grey = cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else sampled
    return np.asarray(cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def watch(video: Video) -> tuple[Video, Callable[[], list[str]]]:
    """The same video, and a function that gives its flags from the frames that were read through it.

    That function decodes the video itself only if no reader got to the end, and can then raise `Failed`.
    """
    seen: dict[int, Thumbnail] = {}

    def tap(index: int, frame: Frame) -> None:
        if index not in seen:
            seen[index] = thumbnail(frame)

    watched = replace(video, tap=tap)

    def flags() -> list[str]:
        if len(seen) < video.frame_count:
            for _ in watched.frames():
                pass
        times = video.times() or [index / _USUAL_FPS for index in range(video.frame_count)]
        shown = {times[index]: seen[index] for index in range(video.frame_count) if not is_blank(seen[index])}
        end = video.duration() or video.frame_count / _USUAL_FPS
        frozen = bool(shown) and _is_still(list(shown.values()), _STILL_CLIP)
        found = {
            "blank_frames": len(shown) < len(seen),
            "cuts": any(scene_changes(shown)),
            "frozen": frozen,
            "freezes_part_way": times[-1] in shown and not frozen and _ends_still(shown, end),
        }
        return [name for name, present in found.items() if present]

    return watched, flags


def scene_changes(shown: dict[float, Thumbnail]) -> Iterator[tuple[float, float]]:
    """When each cut, wipe or dissolve starts and ends, given the pictures that are not blank by their times.

    It joins unrelated pictures by nothing but a blend of the two. Fast motion passes through other pictures.
    """
    if len(shown) < 2:
        return
    times, pictures = np.array(list(shown)), _without_bars(np.array(list(shown.values())))
    spans = list(pairwise(range(len(times))))
    for seconds in _TRANSITIONS:
        starts = np.arange(times[0], times[-1], seconds / 4)
        ends = np.searchsorted(times, [starts, starts + seconds]).clip(max=len(times) - 1)
        spans += [(first, last) for first, last in dict.fromkeys(zip(*ends, strict=True)) if last > first + 1]
    taken = np.zeros(len(times), np.bool_)
    for first, last in spans:
        before, *quarters, after = pictures[first + np.arange(5) * (last - first) // 4].astype(np.float32)
        blended = all(_is_blend(before, each, after) for each in quarters)
        if blended and not taken[first:last].any() and not _related(before, after):
            taken[first:last] = True
            yield times[first], times[last]


def best_view(before: Floats, after: Floats) -> tuple[float, NDArray[np.floating]]:
    """The shift and zoom that best lead from one square picture to the next: a correlation, and a matrix."""
    closer = [_view(before, after, zoom) for zoom in _ZOOMS]
    wider = [_view(after, before, zoom) for zoom in _ZOOMS[1:]]
    fit, matrix = max(closer + [(fit, np.linalg.inv(back)) for fit, back in wider], key=lambda view: view[0])
    return fit, matrix[:2]


def _view(wide: Floats, close: Floats, zoom: float) -> tuple[float, NDArray[np.float64]]:
    """Looks for the middle of the close picture in the wide one, and a little beyond its edges."""
    side, size = len(wide), round(len(wide) / zoom)
    margin = max(0, size - 2 * side // 3) // 2
    shrunk = cv2.resize(close, (size, size), interpolation=cv2.INTER_AREA)
    middle = shrunk[margin : size - margin, margin : size - margin]
    padded = np.pad(wide, beyond := len(middle) // 3, constant_values=wide.mean())
    _, fit, _, corner = cv2.minMaxLoc(cv2.matchTemplate(padded, middle, cv2.TM_CCOEFF_NORMED))
    x, y = margin + beyond - np.array(corner)
    return fit, np.array([[1, 0, x], [0, 1, y], [0, 0, size / side]]) * side / size


def _related(before: Floats, after: Floats) -> bool:
    layout = float(cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED)[0, 0])
    if layout > _SAME_LAYOUT or np.median(np.abs(after - before)) <= _NOISE:
        return True
    details, _ = best_view(_details(before), _details(after))
    greys = 1 - np.abs(np.sort(after, None) - np.sort(before, None)).sum() / np.abs(after - before).sum()
    return bool(0.6 * details + 0.3 * layout + 0.1 * greys > _SAME_SCENE)


def _details(picture: Floats) -> Floats:
    """At one contrast everywhere, so that a bright subject has no more say than its background."""
    detail = cv2.GaussianBlur(picture, (0, 0), 0.7) - cv2.GaussianBlur(picture, (0, 0), 3)
    return np.asarray(detail / np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 4) + _NOISE), np.float32)


def _is_blend(before: Floats, middle: Floats, after: Floats) -> bool:
    beyond = middle - middle.clip(np.minimum(before, after), np.maximum(before, after))
    return bool(np.abs(beyond).sum() < _NO_BLEND * np.abs(after - before).sum())


def _without_bars(pictures: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Bars outlast a cut, and would make any two scenes alike."""
    lit = np.abs(pictures - np.int16(pictures[0, 0, 0])) > _BLANK_RANGE
    x, y, width, height = cv2.boundingRect(lit.any(axis=0).view(np.uint8))
    inside = np.s_[:, y + 1 : y + height - 1, x + 1 : x + width - 1]
    # A subject before a plain background does not fill its box.
    if min(width, height) < _SIDE // 4 or lit[inside].mean() < 0.8:
        return pictures
    return np.array([cv2.resize(picture, (_SIDE, _SIDE)) for picture in pictures[inside]])


def _is_still(pictures: Sequence[Thumbnail], share: float) -> bool:
    most = max(_NOISE, share * int(np.ptp(pictures[-1])))
    return all(cv2.absdiff(picture, pictures[-1]).max() <= most for picture in pictures)


def _ends_still(shown: dict[float, Thumbnail], end: float) -> bool:
    since = end - max(_END_SECONDS, _END_SHARE * end)
    start = max((time for time in shown if time <= since), default=0)
    return _is_still([picture for time, picture in shown.items() if time >= start], _STILL_END)

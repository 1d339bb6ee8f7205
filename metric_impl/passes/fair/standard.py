"""Brings a clip to the standard clock and size, without its black bars."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.errors import Failed, NotApplicable
from metric_impl.inputs.flags import is_blank
from metric_impl.inputs.video import Video
from metric_impl.networks.interfaces import Floats, Frame

TICK = 1 / 12
SHORT_SIDE = 256
MAX_ASPECT = 8
# Containers round their timestamps to the millisecond.
_TIME_ROUNDING = 1e-3
_BLACK_LEVEL = 12
# Shares of a row that are not black: a bar may carry a logo, and ends where a row is plainly picture.
_BAR_SHARE, _EDGE_SHARE = 0.15, 0.4

Grey = NDArray[np.uint8]


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


class Sample(NamedTuple):
    frame: int
    time: float
    on_tick: bool
    rgb: Frame
    """At the source's size."""
    grey: Grey
    """At the standard size."""


@dataclass(frozen=True)
class StandardClip:
    video: Video
    times: list[float]
    """Of every frame."""
    picture: Box

    @classmethod
    def of(cls, video: Video, fps: float | None) -> Self:
        if video.frame_count < 2:
            message = "Motion needs at least 2 frames and this video has 1. Generate it again."
            raise Failed("too_few_frames", message)
        if (times := video.times() or replace(video, fps=fps).times()) is None:
            raise NotApplicable(
                "no_fps",
                "Speeds are measured per second, and the video declares no frame rate. "
                "Give the case an `fps` in the manifest, or pass --fps.",
            )
        picture = find_picture(video, on_screen(times, TICK))
        if max(picture.size) > MAX_ASPECT * min(picture.size):
            message = f"The picture is over {MAX_ASPECT} times as long as it is wide. Crop it to its subject."
            raise Failed("frames_too_small", message)
        return cls(video, times, picture)

    def samples(self) -> Iterator[Sample]:
        """The frames on screen at each tick and halfway between, and the first and last."""
        scale = SHORT_SIDE / min(self.picture.size)
        size = round(self.picture.size[0] * scale), round(self.picture.size[1] * scale)
        ticks = on_screen(self.times, TICK)
        wanted = ticks | on_screen(self.times, TICK / 2) | {0, len(self.times) - 1}
        for index, frame in _pick(self.video, wanted):
            rgb = frame[self.picture.window]
            yield Sample(index, self.times[index], index in ticks, rgb, resized(grey(rgb), size))


def on_screen(times: Sequence[float], interval: float) -> set[int]:
    """The frames that are the latest at some multiple of the interval."""
    first_due = np.ceil((np.asarray(times) - _TIME_ROUNDING) / interval).clip(0)
    after_the_end = np.floor((times[-1] + _TIME_ROUNDING) / interval) + 1
    return set(np.flatnonzero(np.diff(first_due, append=after_the_end) > 0).tolist())


def grey(frame: Frame) -> Grey:
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.uint8)


def resized(image: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    method = cv2.INTER_AREA if size[0] <= image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)


def find_picture(video: Video, frames: Collection[int]) -> Box:
    """Bars are black all through the clip, so a clip without any is known by its first frame."""
    rows, columns = np.zeros(video.height, np.float32), np.zeros(video.width, np.float32)
    for _, frame in _pick(video, frames):
        if not is_blank(frame):
            lit = grey(frame) > _BLACK_LEVEL
            rows = np.maximum(rows, lit.mean(1, np.float32))
            columns = np.maximum(columns, lit.mean(0, np.float32))
        if min(rows[0], rows[-1], columns[0], columns[-1]) > _BAR_SHARE:
            break
    (left, right), (top, bottom) = _between_bars(columns), _between_bars(rows)
    return Box(left, top, right, bottom)


def _between_bars(lit: Floats) -> tuple[int, int]:
    """A bar has a straight edge, which the dark around a lit object has not."""
    blur = 2 + len(lit) // 200
    ends = [(end, int(np.argmax(end > _BAR_SHARE))) for end in (lit, lit[::-1])]
    sharp = [dark if end[dark : dark + blur].max() > _EDGE_SHARE else 0 for end, dark in ends]
    # Where the picture itself is dark at one bar, the opposite bar tells how wide it is.
    first, last = (own or min(dark, max(sharp)) for own, (_, dark) in zip(sharp, ends, strict=True))
    return (first, len(lit) - last) if first + last < 0.75 * len(lit) else (0, len(lit))


def _pick(video: Video, frames: Collection[int]) -> Iterator[tuple[int, Frame]]:
    """Reads to the end, since only the end shows that a file is cut short."""
    with closing(video.frames()) as decoded:
        yield from ((index, frame) for index, frame in enumerate(decoded) if index in frames)

"""Brings a clip to the standard clock and size, without its padding."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.errors import Failed, NotApplicable
from metric_impl.inputs.flags import Thumbnail, is_blank, thumbnail
from metric_impl.inputs.video import Video
from metric_impl.networks.interfaces import Frame
from metric_impl.passes.fair.padding import Box, find_picture

TICK = 1 / 12
SHORT_SIDE = 256
MAX_ASPECT = 8
MIN_SECONDS = 0.5
# Containers round their timestamps to the millisecond.
_TIME_ROUNDING = 1e-3

Grey = NDArray[np.uint8]


class Sample(NamedTuple):
    frame: int
    time: float
    rgb: Frame
    """At the source's size."""
    grey: Grey
    """At the standard size."""
    blank: bool


@dataclass(frozen=True)
class StandardClip:
    video: Video
    times: list[float]
    """Of every frame."""
    duration: float
    picture: Box

    @classmethod
    def of(cls, video: Video, fps: float | None) -> Self:
        if video.frame_count < 2:
            message = "Motion needs at least 2 frames and this video has 1. Generate it again."
            raise Failed("too_few_frames", message)
        timed = replace(video, fps=video.fps or fps)
        if (times := timed.times()) is None or (duration := timed.duration()) is None:
            raise NotApplicable(
                "no_fps",
                "Speeds are measured per second, and the video declares no frame rate. "
                "Give the case an `fps` in the manifest, or pass --fps.",
            )
        if duration < MIN_SECONDS - _TIME_ROUNDING:
            message = (
                f"The video lasts {duration:.3g} s, and it takes {MIN_SECONDS} s to tell motion from jitter. "
                "Generate a longer one, or check its frame rate."
            )
            raise Failed("too_short", message)
        picture = find_picture(frame for _, frame in _pick(video, on_screen(times, 3 * TICK)))
        if max(picture.size) > MAX_ASPECT * min(picture.size):
            message = f"The picture is over {MAX_ASPECT} times as long as it is wide. Crop it to its subject."
            raise Failed("frames_too_small", message)
        return cls(video, times, duration, picture)

    def samples(self, shown: dict[float, Thumbnail]) -> Iterator[Sample]:
        """The frames on screen at each tick, and the last. `shown` gets every frame that is not blank."""
        scale = SHORT_SIDE / min(self.picture.size)
        size = round(self.picture.size[0] * scale), round(self.picture.size[1] * scale)
        wanted = on_screen(self.times, TICK) | {0, len(self.times) - 1}
        for index, frame in _pick(self.video, range(len(self.times))):
            time, rgb = self.times[index], frame[self.picture.window]
            if not (blank := is_blank(small := thumbnail(rgb))):
                shown[time] = small
            if index in wanted:
                yield Sample(index, time, rgb, resized(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size), blank)


def on_screen(times: Sequence[float], interval: float) -> set[int]:
    """The frames that are the latest at some multiple of the interval."""
    first_due = np.ceil((np.asarray(times) - _TIME_ROUNDING) / interval).clip(0)
    after_the_end = np.floor((times[-1] + _TIME_ROUNDING) / interval) + 1
    return set(np.flatnonzero(np.diff(first_due, append=after_the_end) > 0).tolist())


def resized(image: NDArray[Any], size: tuple[int, int]) -> NDArray[np.uint8]:
    # OpenCV halves a picture twenty times as fast as it shrinks one by any other ratio.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA)
    method = cv2.INTER_AREA if size[0] <= image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)


def _pick(video: Video, frames: Collection[int]) -> Iterator[tuple[int, Frame]]:
    """Reads to the end, since only the end shows that a file is cut short."""
    with closing(video.frames()) as decoded:
        yield from ((index, frame) for index, frame in enumerate(decoded) if index in frames)

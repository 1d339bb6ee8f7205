"""Opens a prediction and streams its frames."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from metric_impl.errors import Failed, NotApplicable
from metric_impl.evidence import VideoFormat
from metric_impl.inputs.animation import is_animated, read_timeline, truncated
from metric_impl.inputs.containers import identify
from metric_impl.inputs.decoding import REENCODE, UNREADABLE, decode, probe
from metric_impl.inputs.images import is_image, open_image, read_pictures, read_rgb
from metric_impl.inputs.limits import check_frame_size, check_length
from metric_impl.inputs.names import IMAGE_SUFFIXES, frame_files, numbering_fault, remedy_for
from metric_impl.inputs.reading import reading, reporting_io
from metric_impl.inputs.timeline import Timeline

Frame = NDArray[np.uint8]


@dataclass(frozen=True)
class Video:
    """A video file, an animated image or a folder of frames. Sizes are as displayed, after any rotation."""

    path: Path
    width: int
    height: int
    frame_count: int
    fps: float | None
    frame_paths: tuple[Path, ...] = field(default=(), repr=False)
    held: Sequence[Frame] | None = field(default=None, repr=False, compare=False)
    """Its frames, if they are in memory."""
    repeats: tuple[int, ...] = field(default=(), repr=False)
    """For an animated image, how many frames each stored picture stands for."""
    uneven_times: tuple[float, ...] = field(default=(), repr=False)
    last_frame_seconds: float = 0.0
    """Where the times are uneven, how long the last frame stays."""
    pixel_aspect: float = 1.0
    """How much wider than high a player shows each pixel. The metrics ignore it."""
    tap: Callable[[int, Frame], None] | None = field(default=None, repr=False, compare=False)
    """Sees each frame, with its index, before a reader does."""

    @property
    def format(self) -> VideoFormat:
        return {"width": self.width, "height": self.height, "frames": self.frame_count, "fps": self.fps}

    def times(self) -> list[float] | None:
        """When each frame is shown, in seconds from the first. None if the video does not say."""
        if self.uneven_times:
            return list(self.uneven_times)
        return [index / self.fps for index in range(self.frame_count)] if self.fps else None

    def duration(self) -> float | None:
        """In seconds, until the last frame leaves the screen. None if the video does not say."""
        if self.uneven_times:
            return self.uneven_times[-1] + self.last_frame_seconds
        return self.frame_count / self.fps if self.fps else None

    def frames(self) -> Generator[Frame]:
        """Exactly `frame_count` RGB frames, or `Failed`. Each call decodes anew."""
        with closing(self._decode()) as frames:
            for index, frame in enumerate(frames):
                if self.tap:
                    self.tap(index, frame)
                yield frame

    def first_frame(self) -> Frame:
        with closing(self.frames()) as frames:
            return next(frames)

    def _decode(self) -> Generator[Frame]:
        if self.held is not None:
            yield from (frame.copy() for frame in self.held)
        elif self.frame_paths:
            yield from map(self._read_frame, self.frame_paths)
        elif self.repeats:
            yield from self._repeated_pictures()
        else:
            yield from decode(self.path, self.frame_count, self.width * self.height)

    def _read_frame(self, path: Path) -> Frame:
        frame = read_rgb(path, UNREADABLE)
        if frame.shape[:2] != (self.height, self.width):
            raise _mixed_sizes(self.frame_paths[0], path)
        return frame

    def _repeated_pictures(self) -> Iterator[Frame]:
        pictures = read_pictures(self.path, len(self.repeats), UNREADABLE)
        for picture, count in zip(pictures, self.repeats, strict=True):
            if picture.shape[:2] != (self.height, self.width):
                raise Failed("mixed_frame_sizes", f"The frames of {self.path} differ in size. {REENCODE}")
            yield from (picture.copy() for _ in range(count))


def open_video(path: Path) -> Video:
    """Checks that the file or folder is a whole video within the limits, else raises `Unscored`."""
    with reporting_io(path, UNREADABLE):
        if path.is_dir():
            return _open_folder(path)
    with reading(path, UNREADABLE) as file:
        if timeline := read_timeline(file, path):
            return _open_animation(path, timeline)
        container = identify(file)
        if is_image(path, UNREADABLE):
            raise _still_image(path)
        if container is None:
            known = "an MP4, MOV, MKV, WebM or AVI file, nor an animated GIF, WebP or PNG"
            remedy = remedy_for(path.name)
            raise Failed(UNREADABLE, f"{path} is not {known}. {f'{remedy}.' if remedy else REENCODE}")
        if not container.is_complete(file):
            raise truncated(path)
    return Video(path, **asdict(probe(path, container.demuxer)))


def _open_animation(path: Path, timeline: Timeline) -> Video:
    count = sum(timeline.repeats)
    check_length(path, count)
    if count < 2:
        raise _still_image(path)
    with open_image(path, UNREADABLE) as image:
        check_frame_size(path, *image.size)
    [first] = read_pictures(path, 1, UNREADABLE)
    height, width = first.shape[:2]
    times = timeline.times()
    stays = timeline.starts[-1] - times[-1] if times else 0
    video = Video(path, width, height, count, timeline.fps, repeats=timeline.repeats)
    return replace(video, uneven_times=times, last_frame_seconds=stays)


def _open_folder(folder: Path) -> Video:
    paths = frame_files(folder)
    if not paths:
        raise Failed(UNREADABLE, f"The folder {folder} holds no frames ({', '.join(IMAGE_SUFFIXES)}).")
    check_length(folder, len(paths))
    if clip := next(filter(is_animated, paths), None):
        message = f"The folder {folder} holds the video {clip.name}, not frames. Name one file."
        raise Failed("ambiguous_video", message)
    if fault := numbering_fault(folder, paths):
        raise fault
    sizes = []
    for path in paths:
        with open_image(path, UNREADABLE) as image:
            sizes.append(image.size)
        check_frame_size(path, *sizes[-1])
        if sizes[-1] != sizes[0]:
            raise _mixed_sizes(paths[0], path)
    height, width = read_rgb(paths[0], UNREADABLE).shape[:2]
    return Video(folder, width, height, len(paths), None, tuple(paths))


def _still_image(path: Path) -> NotApplicable:
    with open_image(path, UNREADABLE):  # A damaged image is not excused as a still.
        return NotApplicable("image_prediction", f"{path} is a still image, and motion metrics need a video.")


def _mixed_sizes(first: Path, other: Path) -> Failed:
    message = f"{other} differs in size from {first.name}. Keep only one video's frames in the folder."
    return Failed("mixed_frame_sizes", message)

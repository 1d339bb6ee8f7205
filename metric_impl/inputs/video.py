"""Opens a prediction and streams its frames."""

import math
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from metric_impl.errors import Failed, NotApplicable
from metric_impl.evidence import VideoFormat
from metric_impl.inputs.containers import identify
from metric_impl.inputs.images import is_image, open_image, read_rgb
from metric_impl.inputs.limits import MAX_FRAME_SIDE, MAX_FRAMES, check_limit
from metric_impl.inputs.names import IMAGE_SUFFIXES, frame_files
from metric_impl.inputs.reading import reading, reporting_io

UNREADABLE = "unreadable_video"
_REENCODE = "Encode it again, for instance as H.264 in MP4."
# In MP4 and Matroska these hold one frame a packet, which saves decoding the clip to count it.
_ONE_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1")
# Elsewhere a few packets may show nothing (VP8's hidden frames, MPEG-4's placeholders).
_MIN_SHOWN_SHARE = 0.8


@dataclass(frozen=True)
class Video:
    """A video file or a folder of frames. Sizes are as displayed, after any rotation."""

    path: Path
    width: int
    height: int
    frame_count: int
    fps: float | None
    frame_paths: tuple[Path, ...] = field(default=(), repr=False)
    held: Sequence[NDArray[np.uint8]] | None = field(default=None, repr=False, compare=False)
    """Its frames, if they are in memory."""

    @property
    def format(self) -> VideoFormat:
        return {"width": self.width, "height": self.height, "frames": self.frame_count, "fps": self.fps}

    def frames(self) -> Generator[NDArray[np.uint8]]:
        """Exactly `frame_count` RGB frames, or `Failed`. Each call decodes anew."""
        if self.held is not None:
            yield from (frame.copy() for frame in self.held)
            return
        if self.frame_paths:
            yield from map(self._read_frame, self.frame_paths)
            return
        with _capturing(self.path) as capture:
            for index in range(self.frame_count):
                found, frame = capture.read()
                if not found:
                    raise _stops_early(self.path, index, self.frame_count)
                # Checked before the last frame is handed out, as a reader may never ask for another.
                if index == self.frame_count - 1 and capture.grab():
                    raise Failed(UNREADABLE, f"{self.path} has more frames than it lists. {_REENCODE}")
                yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)

    def first_frame(self) -> NDArray[np.uint8]:
        with closing(self.frames()) as frames:
            return next(frames)

    def _read_frame(self, path: Path) -> NDArray[np.uint8]:
        frame = read_rgb(path, UNREADABLE)
        if frame.shape[:2] != (self.height, self.width):
            raise _mixed_sizes(self.frame_paths[0], path)
        return frame


def open_video(path: Path) -> Video:
    """Checks that the file or folder is a whole video within the limits, else raises `Unscored`."""
    with reporting_io(path, UNREADABLE):
        if path.is_dir():
            return _open_folder(path)
    if is_image(path, UNREADABLE):
        raise _not_a_video(path)
    with reading(path, UNREADABLE) as file:
        container = identify(file)
        if container is None:
            raise Failed(UNREADABLE, f"{path} is not an MP4, MOV, MKV, WebM, AVI or GIF file. {_REENCODE}")
        if not container.is_complete(file):
            raise _truncated(path)
    packet_count, packets_are_frames = _count_packets(path, container.demuxer)
    with _capturing(path) as capture:
        found, frame = capture.read()
        if not found:
            raise Failed(UNREADABLE, f"No frame of {path} can be decoded. {_REENCODE}")
        frame_count = packet_count if packets_are_frames else 1 + sum(iter(capture.grab, False))
        fps = capture.get(cv2.CAP_PROP_FPS)
        if frame_count < _MIN_SHOWN_SHARE * packet_count:
            raise _stops_early(path, frame_count, packet_count)
    if container.demuxer == "gif" and frame_count == 1:
        raise _still_image(path)
    return Video(path, frame.shape[1], frame.shape[0], frame_count, fps if 0 < fps < math.inf else None)


def _open_folder(folder: Path) -> Video:
    paths = frame_files(folder)
    if not paths:
        raise Failed(UNREADABLE, f"The folder {folder} holds no frames ({', '.join(IMAGE_SUFFIXES)}).")
    _check_length(folder, len(paths))
    sizes = []
    for path in paths:
        with open_image(path, UNREADABLE) as image:
            sizes.append(image.size)
        _check_size(path, *sizes[-1])
        if sizes[-1] != sizes[0]:
            raise _mixed_sizes(paths[0], path)
    height, width = read_rgb(paths[0], UNREADABLE).shape[:2]
    return Video(folder, width, height, len(paths), None, tuple(paths))


def _count_packets(path: Path, demuxer: str) -> tuple[int, bool]:
    """The packets meant for display, and whether each is sure to give one frame."""
    count, start = 0, None
    with _demuxing(path, demuxer) as container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise Failed(UNREADABLE, f"{path} has no video track in a known codec. {_REENCODE}")
        stream = container.streams.video[0]
        _check_size(path, stream.width, stream.height)
        regular = demuxer in ("mov", "matroska") and stream.codec.canonical_name in _ONE_FRAME_A_PACKET
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise _truncated(path)
            if packet.size == 0:
                continue
            if start is None and packet.is_keyframe:
                start = packet.pts or 0
            if start is None or (packet.pts is not None and packet.pts < start):
                regular = False  # Cut from a longer stream: what precedes its first keyframe may be lost.
            elif not packet.is_discard:  # An edit list hides the others.
                count += 1
                _check_length(path, count)
    return count, regular and count > 0


@contextmanager
def _demuxing(path: Path, demuxer: str) -> Iterator[InputContainer]:
    with _plain_name(path) as name:
        try:
            with av.open(name, "r", demuxer, metadata_errors="replace") as container:
                yield container
        except av.FFmpegError as error:
            raise Failed(UNREADABLE, f"{path} is damaged ({error.strerror}). {_REENCODE}") from error


@contextmanager
def _capturing(path: Path) -> Iterator[cv2.VideoCapture]:
    with _plain_name(path) as name:
        capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
        try:
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield capture
        finally:
            capture.release()


@contextmanager
def _plain_name(path: Path) -> Iterator[str]:
    """A name for the file that FFmpeg cannot take for a URL or a pattern.

    A Python file object would do that too, but a read error inside OpenCV's callback ends the process.
    """
    with reading(path, UNREADABLE) as file:
        try:
            yield f"/dev/fd/{file.fileno()}" if os.name == "posix" else str(path.resolve())
        except Failed as failure:
            # To a decoder a failing disk looks like a damaged file. Reading it through tells them apart.
            while failure.reason != "limit_exceeded" and file.read(2**20):
                pass
            raise


def _check_size(path: Path, width: int, height: int) -> None:
    check_limit(max(width, height), MAX_FRAME_SIDE, str(path), "pixels on a side", "Scale it down.")


def _check_length(path: Path, frame_count: int) -> None:
    check_limit(frame_count, MAX_FRAMES, str(path), "frames", "Cut it into shorter clips.")


def _not_a_video(path: Path) -> Failed | NotApplicable:
    with open_image(path, UNREADABLE) as image:
        if image.format in ("PNG", "WEBP") and getattr(image, "is_animated", False):
            return Failed(UNREADABLE, f"{path} is an animated {image.format} image. {_REENCODE}")
    return _still_image(path)


def _still_image(path: Path) -> NotApplicable:
    return NotApplicable("image_prediction", f"{path} is a still image, and motion metrics need a video.")


def _truncated(path: Path) -> Failed:
    return Failed("truncated_video", f"{path} is cut short or was never finished. Write or copy it again.")


def _stops_early(path: Path, decoded: int, expected: int) -> Failed:
    message = f"Only {decoded} of the {expected} frames of {path} can be decoded. Write or copy it again."
    return Failed("truncated_video", message)


def _mixed_sizes(first: Path, other: Path) -> Failed:
    message = f"{other} differs in size from {first.name}. Keep only one video's frames in the folder."
    return Failed("mixed_frame_sizes", message)

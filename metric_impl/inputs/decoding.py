"""Counts and decodes the frames of a video file. OpenCV gives the pixels, as it does upstream."""

import errno
import math
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from metric_impl.errors import Failed
from metric_impl.inputs.animation import truncated
from metric_impl.inputs.limits import check_frame_size, check_length
from metric_impl.inputs.reading import reading, rule_out_memory

UNREADABLE = "unreadable_video"
REENCODE = "Encode it again, for instance as H.264 in MP4."
# In MP4 and Matroska these hold one frame a packet, which saves decoding the clip to count it.
_ONE_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1")
_MPEG4_PLACEHOLDER_BYTES = 8
_MPEG4_PICTURE = b"\0\0\1\xb6"
_VP8_INTER_FLAG, _VP8_SHOWN_FLAG = 0x01, 0x10
# Matroska rounds times to milliseconds.
_CLOCK_SECONDS = 0.0011


@dataclass(frozen=True)
class Stream:
    width: int
    height: int
    frame_count: int
    fps: float | None
    uneven_times: tuple[float, ...]
    last_frame_seconds: float
    pixel_aspect: float


@dataclass(frozen=True)
class _Packets:
    times: list[float | None]
    """One for each packet that is meant for display."""
    end: float
    """When the last of them leaves the screen."""
    least_frames: int
    are_frames: bool
    pixels: int
    pixel_aspect: float


def probe(path: Path, demuxer: str) -> Stream:
    packets = _read_packets(path, demuxer)
    owed = packets.least_frames
    with _capturing(path) as capture:
        found, frame = capture.read()
        if not found:
            _rule_out_decoder(path, max(owed, 1), packets.pixels)
            raise Failed(UNREADABLE, f"No frame of {path} can be decoded. {REENCODE}")
        count = len(packets.times) if packets.are_frames else 1 + sum(iter(capture.grab, False))
        if count < owed:
            _rule_out_decoder(path, owed, packets.pixels)
            raise _stops_early(path, count, owed)
        rate, turned = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180
    fps = rate if 0 < rate < math.inf else None
    aspect = 1 / packets.pixel_aspect if turned else packets.pixel_aspect
    return Stream(frame.shape[1], frame.shape[0], count, fps, *_uneven(packets, count, fps), aspect)


def decode(path: Path, frame_count: int, pixels: int) -> Generator[NDArray[np.uint8]]:
    with _capturing(path) as capture:
        for index in range(frame_count):
            found, frame = capture.read()
            if not found:
                _rule_out_decoder(path, frame_count, pixels)
                raise _stops_early(path, index, frame_count)
            # Checked before the last frame is handed out, as a reader may never ask for another.
            if index == frame_count - 1 and capture.grab():
                raise Failed(UNREADABLE, f"{path} has more frames than it lists. {REENCODE}")
            yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, frame), np.uint8)


def _read_packets(path: Path, demuxer: str) -> _Packets:
    times: list[float | None] = []
    pictures, start, last = 0, None, (-math.inf, 0)
    with _demuxing(path, demuxer) as container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise Failed(UNREADABLE, f"{path} has no video track in a known codec. {REENCODE}")
        stream = container.streams.video[0]
        check_frame_size(path, stream.width, stream.height)
        codec = stream.codec.canonical_name
        regular = demuxer in ("mov", "matroska") and codec in _ONE_FRAME_A_PACKET
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise truncated(path)
            if packet.size == 0:
                continue
            if start is None and packet.is_keyframe:
                start = packet.pts or 0
            if start is None or (packet.pts is not None and packet.pts < start):
                regular = False  # Cut from a longer stream: what precedes its first keyframe may be lost.
            elif not packet.is_discard:  # An edit list hides the others.
                stamp = packet.dts if demuxer == "avi" else packet.pts  # AVI stores only the order.
                times.append(None if stamp is None else float(stamp * packet.time_base))
                last = max(last, (stamp or 0, packet.duration or 0))
                pictures += _pictures_in(codec, packet)
                check_length(path, len(times))
        aspect = float(stream.sample_aspect_ratio or 1)
        end, pixels = float(sum(last) * (stream.time_base or 0)), stream.width * stream.height
        return _Packets(times, end, min(pictures, len(times)), regular and bool(times), pixels, aspect)


def _pictures_in(codec: str, packet: "av.Packet[av.VideoStream]") -> int:
    """VP8 has hidden frames. Xvid packs two pictures into one packet, and follows it with a placeholder."""
    if codec == "vp8":
        return int(bytes(packet)[0] & (_VP8_INTER_FLAG | _VP8_SHOWN_FLAG) != _VP8_INTER_FLAG)
    if codec == "mpeg4":
        return max(1, bytes(packet).count(_MPEG4_PICTURE)) if packet.size > _MPEG4_PLACEHOLDER_BYTES else 0
    return 1


def _uneven(packets: _Packets, count: int, fps: float | None) -> tuple[tuple[float, ...], float]:
    """The frames' times and the last one's seconds, if they are known and the rate does not give them."""
    known = sorted(stamp for stamp in packets.times if stamp is not None)
    if len(known) != count or any(before == after for before, after in pairwise(known)):
        return (), 0
    times = tuple(stamp - known[0] for stamp in known)
    stays = packets.end - known[-1] or 1 / (fps or math.inf)
    even = fps and np.abs([*times, stays] - np.r_[:count, 1] / fps).max() < _CLOCK_SECONDS
    return ((), 0) if even else (times, stays)


def _rule_out_decoder(path: Path, owed: int, pixels: int) -> None:
    """OpenCV gives no cause for stopping. Before the file is blamed for good, PyAV must fail on it too."""
    rule_out_memory(pixels)
    with suppress(Failed), _demuxing(path, None) as container:
        if sum(not frame.is_corrupt for frame in container.decode(video=0)) >= owed:
            raise MemoryError(f"OpenCV stopped decoding {path}, which is whole")


@contextmanager
def _demuxing(path: Path, demuxer: str | None) -> Iterator[InputContainer]:
    with _plain_name(path) as name:
        try:
            with av.open(name, "r", demuxer) as container:
                yield container
        except av.FFmpegError as error:
            # EAGAIN: no memory for another thread.
            if error.errno in (errno.ENOMEM, errno.EAGAIN):
                raise MemoryError(f"Decoding {path}: {error.strerror}") from error
            raise Failed(UNREADABLE, f"{path} is damaged ({error.strerror}). {REENCODE}") from error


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


def _stops_early(path: Path, decoded: int, expected: int) -> Failed:
    message = f"Only {decoded} of the {expected} frames of {path} can be decoded. Write or copy it again."
    return Failed("truncated_video", message)

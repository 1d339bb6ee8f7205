"""Files that a browser shows as they were meant: square pixels, each frame at its time, starting from 0."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.errors import Failed
from metric_impl.files import fingerprint, replacing, sha256, signature
from metric_impl.inputs.conditioning import read_input
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.excerpt import excerpt
from metric_impl.inputs.folders import content_hash
from metric_impl.inputs.names import frame_files
from metric_impl.inputs.read_as import ReadAs
from metric_impl.inputs.video import Video, open_video
from worldatlas_assets.presentation.records import Row

Frame = NDArray[np.uint8]

LONG_SIDE = 960
# The app holds each file that it serves in memory.
MAX_DIRECT_BYTES = 32 << 20
FPS_WHERE_NONE_IS_GIVEN = 16.0
VERSION = 2
"""Raise it when the same video would give another preview."""


@dataclass(frozen=True)
class Previews:
    root: Path
    """The workspace."""
    folder: Path
    """Where previews are kept, named by their content."""

    def open(self, video: Row) -> Video:
        whole = open_video(self._unchanged(video["path"], video["sha256"], "video"))
        return excerpt(whole, ReadAs.parse(video.get("read_as")))

    def playable(self, video: Row) -> Path:
        """The video's own file, if that will do."""
        if not (self.path(video).exists() or video.get("read_as")):
            source = self._unchanged(video["path"], video["sha256"], "video")
            if _plays_as_it_is(source):
                return source
        return self.drawn(video, "", lambda clip: (fit(frame, LONG_SIDE) for frame in clip.frames()))

    def drawn(self, video: Row, name: str, draw: Callable[[Video], Iterable[Frame]]) -> Path:
        """Frames drawn from a video, shown at its times. `name` must say what else decides them."""
        if not (preview := self.path(video, name)).exists():
            clip = self.open(video)
            fps = clip.fps or video["fps"] or FPS_WHERE_NONE_IS_GIVEN
            frames = (squared(frame, clip) for frame in draw(clip))
            write_h264(preview, frames, fps, times=clip.uneven_times or None)
        return preview

    def path(self, video: Row, name: str = "") -> Path:
        name += video.get("read_as") or ""
        return self.folder / f"{fingerprint(VERSION, video['sha256'], video['fps'], name)}.mp4"

    def input_picture(self, case: Row) -> Frame:
        """The conditioning image, or the first frame of a conditioning video."""
        path = self._unchanged(case["input_path"], case["input_sha256"], "input")
        return fit(read_input(path).views()["upright"], LONG_SIDE)

    def _unchanged(self, name: str, published_sha256: str | None, kind: str) -> Path:
        path = self.root / name
        if not path.exists():
            raise Failed(f"{kind}_not_found", f"{name} is no longer there.")
        files = frame_files(path) if path.is_dir() else [path]
        signatures = tuple(signature(file.stat()) for file in files)
        if published_sha256 and _content_hash(path, signatures) != published_sha256:
            message = f"{name} has changed since it was scored. `worldatlas run` scores it again."
            raise Failed(f"{kind}_changed", message)
        return path


def fit(frame: Frame, long_side: int, enlarge: bool = False) -> Frame:
    scale = long_side / max(frame.shape[:2])
    return _scaled(frame, scale, scale) if scale < 1 or enlarge else frame


def squared(frame: Frame, clip: Video) -> Frame:
    aspect = clip.pixel_aspect
    return frame if aspect == 1 else _scaled(frame, min(aspect, 1), min(1 / aspect, 1))


def jpeg(frame: Frame) -> bytes:
    return cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def copy_pictures(source: Path, target: Path) -> None:
    """Without the sound and the tags, in which generators record their checkpoints and folders."""
    with (
        replacing(target) as temporary,
        source.open("rb") as file,
        av.open(file, "r", "mov") as old,
        av.open(str(temporary.absolute()), "w", "mp4", container_options={"movflags": "faststart"}) as new,
    ):
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(old.streams.video[0]):
            if packet.size:
                packet.stream = stream
                new.mux(packet)


def _scaled(frame: Frame, across: float, down: float) -> Frame:
    size = max(1, round(frame.shape[1] * across)), max(1, round(frame.shape[0] * down))
    return np.asarray(
        cv2.resize(frame, size, interpolation=cv2.INTER_AREA if down < 0.5 else cv2.INTER_LINEAR)
    )


@lru_cache(1024)
def _content_hash(path: Path, _signatures: tuple[str, ...]) -> str:
    return content_hash(str(path), sha256)


def _plays_as_it_is(path: Path) -> bool:
    if path.suffix.lower() != ".mp4" or not path.is_file() or path.stat().st_size > MAX_DIRECT_BYTES:
        return False
    try:
        with path.open("rb") as file, av.open(file, "r", "mov") as container:
            if len(container.streams.video) != 1:
                return False
            stream = container.streams.video[0]
            codec = stream.codec_context
            usual = codec is not None and (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
            # Sound that outlasts the picture would set the player's clock.
            lasts = (container.duration or 0) / av.time_base - (stream.duration or 0) * (
                stream.time_base or 0
            )
            return usual and not stream.start_time and (stream.sample_aspect_ratio or 1) == 1 and lasts < 0.1
    except av.FFmpegError:
        return False

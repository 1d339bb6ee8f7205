"""Files that a browser can play, made once per content."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.errors import Failed
from metric_impl.files import sha256, signature
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.folders import content_hash
from metric_impl.inputs.images import is_image, read_rgb
from metric_impl.inputs.names import frame_files
from metric_impl.inputs.video import Video, open_video
from worldatlas_app.results import Row, workspace

Frame = NDArray[np.uint8]

LONG_SIDE = 960
# Streamlit holds each file that it serves in memory.
MAX_DIRECT_BYTES = 32 << 20
FPS_OF_FRAME_FOLDERS = 16.0


def scored_file(video: Row) -> Path:
    """The video's path, if it still holds what was scored."""
    path = workspace() / str(video["path"])
    if not path.exists():
        raise Failed("video_gone", f"{video['path']} is no longer there.")
    _require_unchanged(video["path"], video["sha256"], "video_changed")
    return path


def _require_unchanged(name: str, published_sha256: str, reason: str) -> None:
    path = workspace() / name
    files = frame_files(path) if path.is_dir() else [path]
    if _content_hash(path, tuple(signature(file.stat()) for file in files)) != published_sha256:
        raise Failed(reason, f"{name} has changed since it was scored. `worldatlas run` scores it again.")


def playable(video: Row) -> Path:
    if not (preview := _cache_path(video["sha256"])).exists():
        path = scored_file(video)
        if _browsers_play(path):
            return path
        clip = open_video(path)
        write_h264(
            preview, (fit(frame, LONG_SIDE) for frame in clip.frames()), clip.fps or FPS_OF_FRAME_FOLDERS
        )
    return preview


def drawn(name: str, video: Row, frames: Callable[[], Iterable[Frame]]) -> Path:
    """A clip drawn from evidence, at its video's rate. `name` must hold the evidence's key."""
    if not (preview := _cache_path(name)).exists():
        write_h264(preview, frames(), video["fps"] or FPS_OF_FRAME_FOLDERS)
    return preview


def open_scored(video: Row) -> Video:
    return open_video(scored_file(video))


def input_picture(case: Row) -> Frame:
    """The conditioning image, or the first frame of a conditioning video."""
    path = workspace() / (input_path := case["input_path"])
    if not path.exists():
        raise Failed("input_gone", f"{input_path} is not on this machine.")
    if case["input_sha256"]:
        _require_unchanged(input_path, case["input_sha256"], "input_changed")
    still = path.is_file() and is_image(path, "unreadable_image")
    return fit(read_rgb(path) if still else open_video(path).first_frame(), LONG_SIDE)


def fit(frame: Frame, long_side: int, enlarge: bool = False) -> Frame:
    scale = long_side / max(frame.shape[:2])
    if scale >= 1 and not enlarge:
        return frame
    size = [max(1, round(side * scale)) for side in frame.shape[1::-1]]
    return np.asarray(
        cv2.resize(frame, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
    )


def _cache_path(name: str) -> Path:
    return workspace() / "cache" / "previews" / f"{name}.mp4"


@lru_cache(1024)
def _content_hash(path: Path, _signatures: tuple[str, ...]) -> str:
    return content_hash(str(path), sha256)


def _browsers_play(path: Path) -> bool:
    if path.suffix.lower() != ".mp4" or not path.is_file() or path.stat().st_size > MAX_DIRECT_BYTES:
        return False
    try:
        with path.open("rb") as file, av.open(file, "r", "mov", metadata_errors="replace") as container:
            codecs = [stream.codec_context for stream in container.streams.video]
            return [codec and (codec.name, codec.pix_fmt) for codec in codecs] == [("h264", "yuv420p")]
    except av.FFmpegError:
        return False

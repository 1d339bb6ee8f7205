"""Tells videos from other files and folders, and names their content."""

import os
from collections.abc import Callable
from pathlib import Path

from metric_impl.files import fingerprint
from metric_impl.inputs.animation import is_animated, read_delays
from metric_impl.inputs.names import VIDEO_SUFFIXES, frame_files, numbering_fault
from metric_impl.inputs.timeline import timeline_of

_MAYBE_ANIMATED = (".webp", ".png")


def is_video_file(path: Path | str) -> bool:
    """By its name, or for WebP and PNG by its first bytes. A still is not one."""
    name = os.fspath(path).lower()
    return name.endswith(VIDEO_SUFFIXES) or (name.endswith(_MAYBE_ANIMATED) and is_animated(path))


def holds_frames(folder: Path) -> bool:
    """Whether its images are one numbered series, whole or not."""
    frames = frame_files(folder)
    fault = numbering_fault(folder, frames)
    return len(frames) > 1 and (not fault or fault.reason == "missing_frames")


def content_hash(path: str, hash_file: Callable[[Path | str], str]) -> str:
    """Of a file, or of a folder's frames in their order."""
    try:
        return hash_file(path)
    except IsADirectoryError:
        return fingerprint(*map(hash_file, frame_files(Path(path))))


def reading_revision(path: str) -> str:
    """Joins the content hash in a key, for clips that stored format 1 read wrongly. Empty for all others.

    A file's follows from its bytes, and a folder's from its frames' names. Raises OSError.
    """
    if path.lower().endswith((".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v")):
        return ""
    if os.path.isdir(path):  # noqa: PTH112
        frames = frame_files(Path(path))
        fault = numbering_fault(Path(path), frames)
        return fault.reason if fault else "animated" * any(map(is_animated, frames[:1]))
    return "timeline" * (is_animated(path) and not _is_plain_gif(Path(path)))


def _is_plain_gif(path: Path) -> bool:
    """Whether each picture is one frame, at just the rate that its delay states."""
    with path.open("rb") as file:
        is_gif = file.read(3) == b"GIF"
        try:
            delays, tick = read_delays(file) or ([], 1)
        except EOFError:
            return is_gif
    if not is_gif or not delays:
        return is_gif
    timeline = timeline_of(delays, tick)
    still = timeline.repeats == (1,)
    return still or (len(set(delays)) == 1 and round((timeline.fps or 0) * delays[0], 3) == 1000)

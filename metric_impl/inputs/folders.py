"""Finds the clips in a tree of folders, and names their content."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from metric_impl.errors import Unscored
from metric_impl.files import fingerprint
from metric_impl.inputs.animation import is_animated, read_delays
from metric_impl.inputs.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, frame_files, is_clutter, numbering_fault
from metric_impl.inputs.timeline import timeline_of

_MAYBE_ANIMATED = (".webp", ".png")


def is_video_file(path: Path | str) -> bool:
    """By its name, or for WebP and PNG by its first bytes. A still is not one."""
    name = os.fspath(path).lower()
    return name.endswith(VIDEO_SUFFIXES) or (name.endswith(_MAYBE_ANIMATED) and is_animated(path))


def clips_in(folder: Path | str) -> list[str]:
    """The videos directly in a folder. With none, the folder itself if it holds numbered frames."""
    with os.scandir(folder) as entries:
        files = sorted(entry.path for entry in entries if not (is_clutter(entry.name) or entry.is_dir()))
    if videos := list(filter(is_video_file, files)):
        return videos
    frames = frame_files(Path(folder))
    fault = numbering_fault(Path(folder), frames)
    return [os.fspath(folder)] if len(frames) > 1 and (not fault or fault.reason == "missing_frames") else []


def clips_below(root: Path) -> Iterator[str]:
    """Every video file and folder of frames below `root`, following links but not loops."""
    for folder, subfolders, files in os.walk(root, followlinks=True):
        here = Path(folder)
        above = {here.resolve(), *(parent.resolve() for parent in here.parents)}
        subfolders[:] = sorted(
            name for name in subfolders if not is_clutter(name) and (here / name).resolve() not in above
        )
        paths = [f"{folder}/{name}" for name in sorted(files) if not is_clutter(name)]
        videos = list(filter(is_video_file, paths))
        has_frames = any(path.lower().endswith(IMAGE_SUFFIXES) for path in paths)
        if has_frames and not videos and not subfolders and here != root:
            yield folder
        yield from videos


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
    name = path.lower()
    if name.endswith((".mp4", ".mov", ".mkv", ".webm", ".m4v")):
        return ""
    if os.path.isdir(path):  # noqa: PTH112
        frames = frame_files(Path(path))
        fault = numbering_fault(Path(path), frames)
        return fault.reason if fault else "animated" * any(map(is_animated, frames[:1]))
    if name.endswith(".avi"):
        return "lost_frames" * _loses_frames(Path(path))
    return "timeline" * (is_animated(path) and not _is_plain_gif(Path(path)))


def _loses_frames(path: Path) -> bool:
    from metric_impl.inputs.video import open_video

    try:
        open_video(path)
    except Unscored as error:
        if error.transient:
            raise OSError(0, error.message, str(path)) from error
        return error.reason == "truncated_video"
    return False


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

"""Finds the clips in a tree of folders, and names their content."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from metric_impl.files import fingerprint
from metric_impl.inputs.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, frame_files, is_clutter


def clips_below(root: Path) -> Iterator[str]:
    """Every video file and folder of frames below `root`, following links but not loops."""
    for folder, subfolders, files in os.walk(root, followlinks=True):
        here = Path(folder)
        above = {here.resolve(), *(parent.resolve() for parent in here.parents)}
        subfolders[:] = sorted(
            name for name in subfolders if not is_clutter(name) and (here / name).resolve() not in above
        )
        names = sorted(name for name in files if not is_clutter(name))
        videos = [name for name in names if name.lower().endswith(VIDEO_SUFFIXES)]
        has_frames = any(name.lower().endswith(IMAGE_SUFFIXES) for name in names)
        if has_frames and not videos and not subfolders and here != root:
            yield folder
        yield from (f"{folder}/{name}" for name in videos)


def content_hash(path: str, hash_file: Callable[[Path | str], str]) -> str:
    """Of a file, or of a folder's frames in their order."""
    try:
        return hash_file(path)
    except IsADirectoryError:
        return fingerprint(*map(hash_file, frame_files(Path(path))))

"""Which files are videos, frames and masks, judged by name alone."""

import os
from pathlib import Path

from natsort import natsorted

# Lower case: compare with `suffix.lower()`. Upstream's five come first, in upstream's order.
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v", ".gif")
MASK_SUFFIXES = (".png", ".jpg", ".jpeg")
IMAGE_SUFFIXES = (*MASK_SUFFIXES, ".webp", ".bmp", ".tif", ".tiff")

_CLUTTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or was left by an operating system or an archiver."""
    return name.startswith(".") or name.lower() in _CLUTTER


def frame_files(folder: Path) -> list[Path]:
    """A folder's images in natural order: 2.png comes before 10.png."""
    return [folder / name for name in natsorted(_names(folder, IMAGE_SUFFIXES))]


def mask_files(folder: Path) -> list[Path]:
    """A folder's masks, sorted by name as upstream sorts them."""
    return [folder / name for name in _names(folder, MASK_SUFFIXES)]


def _names(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    # A broken link stays in the list, so that it is reported and not skipped.
    with os.scandir(folder) as entries:
        return sorted(
            entry.name
            for entry in entries
            if entry.name.lower().endswith(suffixes) and not is_clutter(entry.name) and not entry.is_dir()
        )

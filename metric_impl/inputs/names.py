"""Which files are videos, frames and masks, judged by name alone."""

import os
import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from natsort import natsorted

from metric_impl.errors import Failed

# Lower case: compare with `suffix.lower()`. Upstream's five come first, in upstream's order.
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v", ".gif", ".apng")
MASK_SUFFIXES = (".png", ".jpg", ".jpeg")
IMAGE_SUFFIXES = (*MASK_SUFFIXES, ".webp", ".bmp", ".tif", ".tiff")
# What may hold videos and is not read, by what to do about it.
UNREAD_SUFFIXES = {
    "Unpack archives first": (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"),
    "Save arrays as videos, or pass them to `score_video`": (".npy", ".npz", ".pt", ".h5", ".hdf5"),
    "Convert such videos to MP4": (
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
        ".m2ts",
        ".flv",
        ".wmv",
        ".ogv",
        ".3gp",
        ".y4m",
    ),
}

_CLUTTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})
# A decimal point belongs to its number, for frames that are named by their time.
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# The first and last frame that a generator was given may be numbered too.
_MAX_NUMBERED_STRAYS = 2
# From this step up the numbers are times, which are rounded.
_TIME_STEP = 10


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or was left by an operating system or an archiver."""
    # Videos are often named after their prompt, which may open with an ellipsis.
    return (name.startswith(".") and not name.startswith(("...", ". "))) or name.lower() in _CLUTTER


def remedy_for(name: str) -> str | None:
    return next((remedy for remedy, ends in UNREAD_SUFFIXES.items() if name.lower().endswith(ends)), None)


def frame_files(folder: Path) -> list[Path]:
    """A folder's numbered images in natural order (2.png before 10.png), without strays such as input.png."""
    return [folder / name for name in natsorted(_without_strays(_names(folder, IMAGE_SUFFIXES)))]


def numbering_fault(folder: Path, frames: list[Path]) -> Failed | None:
    """Why the names of `frame_files` do not make one whole clip, if they do not."""
    if len(frames) < 2:
        return None
    first, kinds = frames[0].name, [_kind(frame.name) for frame in frames]
    rows = [[int(number.replace(".", "")) for number in _NUMBER.findall(frame.stem)] for frame in frames]
    if other := next((f.name for f, kind in zip(frames, kinds, strict=True) if kind != kinds[0]), None):
        return _not_one_clip(folder, first, other)
    numbers = next((column for column in zip(*rows, strict=True) if len(set(column)) > 1), [0] * len(frames))
    steps = [after - before for before, after in pairwise(numbers)]
    if (step := min(steps)) <= 0:
        return _not_one_clip(folder, frames[steps.index(step)].name, frames[steps.index(step) + 1].name)
    slack = step // 2 if step >= _TIME_STEP else 0
    gaps = [(a + step, max(a + step, b - step)) for a, b in pairwise(numbers) if b - a > step + slack]
    if not gaps:
        return None
    absent = ", ".join(f"{a}" if a == b else f"{a} to {b}" for a, b in gaps[:8]) + ", …" * (len(gaps) > 8)
    return Failed("missing_frames", f"The folder {folder} lacks the frames {absent}. Write or copy it again.")


def mask_files(folder: Path) -> list[Path]:
    """A folder's masks, sorted by name as upstream sorts them."""
    return [folder / name for name in _names(folder, MASK_SUFFIXES)]


def _kind(name: str) -> str:
    """What the names of one clip's frames share."""
    return _NUMBER.sub("/", name.rpartition(".")[0]).lower()


def _without_strays(names: list[str]) -> list[str]:
    """All of the names, unless one numbered series stands out."""
    series = defaultdict(list)
    for name in names:
        series[_kind(name)].append(name)
    sizes = Counter({kind: len(members) for kind, members in series.items() if "/" in kind})
    (kind, most), (_, next_most), *_ = [*sizes.most_common(2), ("", 0), ("", 0)]
    return series[kind] if most > max(next_most, 1) and next_most <= _MAX_NUMBERED_STRAYS else names


def _not_one_clip(folder: Path, one: str, other: str) -> Failed:
    message = (
        f"The images in {folder} are not one numbered series: it holds {one} and {other}. "
        "Keep one video's frames there, named like 000.png, 001.png."
    )
    return Failed("unnumbered_frames", message)


def _names(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    # A broken link stays in the list, so that it is reported and not skipped.
    with os.scandir(folder) as entries:
        return sorted(
            entry.name
            for entry in entries
            if entry.name.lower().endswith(suffixes) and not is_clutter(entry.name) and not entry.is_dir()
        )

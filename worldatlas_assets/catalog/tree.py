"""The predictions folder, listed once. Paths are strings: there may be a hundred thousand."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from metric_impl.inputs.folders import holds_frames, is_video_file
from metric_impl.inputs.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_clutter, remedy_for
from worldatlas_assets.workspace.layout import OWN_MARKS, SETTINGS_FILE

_NOT_UTF8 = re.compile("[\ud800-\udfff]")
_PICTURE_FORMATS = (".gif", ".apng", *IMAGE_SUFFIXES)
_AUDIO_TWIN = "-audio"
"""ComfyUI saves each video twice: silent, and under this ending with sound."""


def stem_of(path: str) -> str:
    """A path without its extension, if it has one."""
    stem, _, extension = path.rpartition(".")
    return stem if stem and "/" not in extension else path


def spelled(name: str) -> str:
    """As a manifest would have it. macOS stores accented names decomposed."""
    return normalize("NFC", name).strip()


def without_twins(paths: list[str]) -> list[str]:
    if len(paths) < 2:
        return paths
    twins = {stem_of(path) + _AUDIO_TWIN for path in paths}
    return [path for path in paths if stem_of(path) not in twins]


def without_companions(paths: list[str], videos: Collection[str]) -> list[str]:
    """Without these videos, and without the previews, frames and twins that bear their names."""
    if not (paths := [path for path in paths if path not in videos]):
        return paths
    names = {
        name + ending for video in videos for name in (video, stem_of(video)) for ending in ("", _AUDIO_TWIN)
    }
    return [path for path in paths if path not in names and stem_of(path) not in names]


@dataclass(slots=True)
class Listing:
    """What lies directly in one folder, by full path and in order."""

    videos: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    """Stills, frames and animated images: their names do not tell which."""
    folders: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    dangling: list[str] = field(default_factory=list)
    not_utf8: list[str] = field(default_factory=list)
    ours: bool = False
    """A workspace, an export or a report. It is listed as empty."""
    is_workspace: bool = False


class Tree:
    def __init__(self, root: str, skipped: Collection[str] = ()) -> None:
        self.root = root
        self._skipped = skipped
        self._listings: dict[str, Listing] = {}
        self._clips: dict[str, list[str]] = {}
        self._folders: set[str] = set()
        self._links: set[str] = set()
        self.unreadable: set[str] = set()

    def relative(self, path: str) -> str:
        return path.removeprefix(f"{self.root.rstrip('/')}/")

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def listing(self, folder: str) -> Listing:
        """Raises OSError."""
        if folder not in self._listings:
            self._listings[folder] = listing = self._list(folder)
            self._folders.update(listing.folders)
        return self._listings[folder]

    def walk(self, top: str) -> Iterator[tuple[str, Listing]]:
        """Every readable folder from this one down, following links but not loops."""
        root = [] if top == self.root else [_real(self.root)]
        return self._walk(top, [*root, _real(top)])

    def clips_in(self, folder: str) -> list[str]:
        """Its videos and animated images, without thumbnails. With none, itself if it holds frames."""
        if folder not in self._clips:
            listing = self.listing(folder)
            stems = set(map(stem_of, listing.videos)) if listing.images else ()
            images = (path for path in listing.images if stem_of(path) not in stems)
            clips = [*listing.videos, *filter(is_video_file, images)]
            framed = not clips and len(listing.images) > 1 and holds_frames(Path(folder))
            self._clips[folder] = [folder] if framed else clips
        return self._clips[folder]

    def clips_below(self, top: str) -> Iterator[str]:
        for folder, _ in self.walk(top):
            with suppress(OSError):
                yield from (clip for clip in self.clips_in(folder) if clip != top)

    def choose(self, candidates: list[str]) -> list[str]:
        """Among files and folders of one name, those most likely to be the video.

        Thumbnails and GIF previews give way to it. A still stays where there is nothing else, and fails.
        """
        if len(candidates) == 1 and candidates[0] not in self._folders:
            return candidates
        files = [path for path in candidates if path not in self._folders]
        if videos := _in_video_formats(files):
            return without_twins(videos)
        folders = (path for path in candidates if path in self._folders)
        enclosed = [clip for path in folders for clip in self.clips_in(path) or self.clips_below(path)]
        clips = list(dict.fromkeys([*filter(is_video_file, files), *enclosed]))
        return without_twins(_in_video_formats(clips) or clips) or files or candidates

    def listed(self) -> Iterable[tuple[str, Listing]]:
        """The folders that have been looked into so far."""
        return self._listings.items()

    def left_out(self) -> dict[str, list[str]]:
        """What cannot be read and may hold videos, by why and what to do."""
        found, listings = defaultdict[str, list[str]](list), [listing for _, listing in self.walk(self.root)]
        for listing in listings:
            found["these links lead nowhere: {}. Mount their disk"] += listing.dangling
            found["their names are not UTF-8 text: {}. Rename them"] += listing.not_utf8
            for path in listing.others:
                if remedy := remedy_for(path):
                    found[f"they are not read: {{}}. {remedy}"].append(path)
        found["these folders cannot be opened: {}"] = sorted(self.unreadable)
        found[f"each holds a {SETTINGS_FILE} of its own: {{}}"] = [
            p for p, e in self.listed() if e.is_workspace
        ]
        return {why: list(map(self.relative, paths)) for why, paths in found.items() if paths}

    def _walk(self, folder: str, trail: list[str]) -> Iterator[tuple[str, Listing]]:
        """`trail` holds the real paths of the folders that led here, and ends with this one's."""
        if any(above.startswith(trail[-1]) for above in trail[:-1]):
            return
        try:
            listing = self.listing(folder)
        except OSError:
            self.unreadable.add(folder)
            return
        yield folder, listing
        for below in listing.folders:
            real = _real(below) if below in self._links else f"{trail[-1]}{below.rpartition('/')[2]}/"
            yield from self._walk(below, [*trail, real])

    def _list(self, folder: str) -> Listing:
        listing = Listing()
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
        for entry in entries:
            name, path = entry.name, entry.path
            if is_clutter(name) or path in self._skipped:
                continue
            lower = name.lower()
            if _is_folder(entry):
                kind = listing.folders
                if entry.is_symlink():
                    self._links.add(path)
            elif lower.endswith(VIDEO_SUFFIXES):
                kind = listing.videos
            elif lower.endswith(IMAGE_SUFFIXES):
                kind = listing.images
            elif entry.is_symlink() and not os.path.exists(path):  # noqa: PTH110
                kind = listing.dangling
            else:
                listing.others.append(path)
                continue
            # Such a name can be neither stored nor shown.
            (listing.not_utf8 if not name.isascii() and _NOT_UTF8.search(name) else kind).append(path)
        others = {path.rpartition("/")[2] for path in listing.others}
        if folder != self.root and others & OWN_MARKS:
            return Listing(ours=True, is_workspace=SETTINGS_FILE in others)
        return listing


def _real(folder: str) -> str:
    return os.path.realpath(folder).rstrip("/") + "/"


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself, or into a folder that we may not read.
        return False


def _in_video_formats(paths: list[str]) -> list[str]:
    return [
        p
        for p in paths
        if (name := p.lower()).endswith(VIDEO_SUFFIXES) and not name.endswith(_PICTURE_FORMATS)
    ]

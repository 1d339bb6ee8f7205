"""Which files are whose: one folder a model, or wherever a pattern says."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from metric_impl.inputs.folders import is_video_file
from worldatlas_assets.catalog.pattern import Pattern
from worldatlas_assets.catalog.tree import Tree, spelled, stem_of, without_twins

Place = tuple[str | None, str]
"""The suite that a file's path names, if it names one, and the case."""
Seeds = dict[str | None, list[str]]
"""Paths by seed. More than one for a seed is a fault."""


class Found(NamedTuple):
    """A video, under the names that its path gives it."""

    path: str
    suite: str | None
    case: str


class Files(ABC):
    """One model's."""

    def __init__(self, tree: Tree, folder: str | None) -> None:
        self.tree, self.folder = tree, folder
        """The folder that holds this model's files and no other's, if there is one."""

    @abstractmethod
    def at(self, suite: str | None, stem: str) -> Seeds:
        """Raises OSError."""

    @abstractmethod
    def clips(self) -> list[Found]: ...

    @abstractmethod
    def has_suite(self, suite: str) -> bool: ...

    @abstractmethod
    def sought(self, suite: str, stem: str) -> str: ...

    def written_at(self) -> float:
        """When its files last changed. A copy can keep old mtimes, but not ctimes."""
        tops = [self.folder] if self.folder else [clip.path for clip in self.clips()]
        folders = (each for top in filter(self.tree.is_folder, tops) for each in self.tree.walk(top))
        below = (path for folder, has in folders for path in (folder, *has.videos, *has.images, *has.others))
        try:
            return max(os.lstat(path).st_ctime for path in (*tops, *below))
        except FileNotFoundError:  # Renamed under us, as copying tools do.
            return float("inf")


class ModelFolder(Files):
    """MODEL/[SUITE/]STEM, where STEM is a file, a folder of frames or a folder around one video."""

    folder: str

    def __init__(self, tree: Tree, folder: str) -> None:
        super().__init__(tree, folder)
        self._names: dict[str, dict[str, list[str]]] = {}

    def at(self, suite: str | None, stem: str) -> Seeds:
        folder, _, name = (f"{suite}/{stem}" if suite else stem).rpartition("/")
        found = self._names_in(folder).get(spelled(name))
        return {None: self.tree.choose(found)} if found else {}

    def clips(self) -> list[Found]:
        return self._clips

    def has_suite(self, suite: str) -> bool:
        with suppress(OSError):
            return self._folder_at(suite) is not None
        return True

    def sought(self, suite: str, stem: str) -> str:
        return f"The model's folder has no {suite}/{stem}.mp4 or {stem}.mp4, in any video format."

    @cached_property
    def _clips(self) -> list[Found]:
        clips = []
        for path in self.tree.clips_below(self.folder):
            name = (path if self.tree.is_folder(path) else stem_of(path))[len(self.folder) + 1 :]
            first, slash, rest = name.partition("/")
            clips.append(Found(path, first, rest) if slash else Found(path, None, name))
        return clips

    def _folder_at(self, relative: str) -> str | None:
        above, _, name = relative.rpartition("/")
        if name in ("", "."):
            return self._folder_at(above) if above else self.folder
        return next(filter(self.tree.is_folder, self._names_in(above).get(spelled(name), ())), None)

    def _names_in(self, relative: str) -> dict[str, list[str]]:
        """Paths by whole name, and files by stem too."""
        if relative not in self._names:
            names = defaultdict(list)
            if folder := self._folder_at(relative):
                listing, start = self.tree.listing(folder), len(folder) + 1
                for path in (*listing.videos, *listing.images):
                    names[spelled(stem_of(path[start:]))].append(path)
                for path in (*listing.videos, *listing.images, *listing.folders):
                    names[spelled(path[start:])].append(path)
            self._names[relative] = names
        return self._names[relative]


class MatchedFiles(Files):
    def __init__(self, tree: Tree, folder: str | None, pattern: Pattern, matched: dict[Place, Seeds]) -> None:
        super().__init__(tree, folder)
        self._pattern = pattern
        self._places: dict[Place, Seeds] = {}
        self._clips: list[Found] = []
        for place, seeds in matched.items():
            chosen = {seed: tree.choose(seeds[seed]) for seed in sorted(seeds, key=_seed_order)}
            clips = {
                seed: paths
                for seed, paths in chosen.items()
                if tree.is_folder(paths[0]) or is_video_file(paths[0])
            }
            # Beside videos, a still with a number of its own is a thumbnail and no seed.
            self._places[place] = clips or dict([next(iter(chosen.items()))])
            self._clips += (Found(path, *place) for paths in clips.values() for path in paths)

    def at(self, suite: str | None, stem: str) -> Seeds:
        return self._places.get((suite and spelled(suite), spelled(stem)), {})

    def clips(self) -> list[Found]:
        return self._clips

    def has_suite(self, suite: str) -> bool:
        return any(place[0] == suite for place in self._places)

    def sought(self, suite: str, stem: str) -> str:
        return f"No video of this model and the case {stem} matches the pattern {self._pattern.text}."


def match_files(tree: Tree, pattern: Pattern) -> dict[str, MatchedFiles]:
    """By model. Stills alone make no model."""
    matched: dict[str, dict[Place, Seeds]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    top = start_of(tree.root, pattern)
    for path, fields in _matches(tree, top, pattern):
        matched[spelled(fields["model"])][place_of(fields)][fields.get("seed")].append(path)
    own_folders = {}
    if pattern.text.removeprefix(pattern.start).lstrip("/").startswith("{model}/") and matched:
        own_folders = {spelled(path.rpartition("/")[2]): path for path in tree.listing(top).folders}
    models = {
        name: MatchedFiles(tree, own_folders.get(name), pattern, each) for name, each in matched.items()
    }
    return {name: files for name, files in models.items() if name.isprintable() and name and files.clips()}


def match_inputs(root: str, pattern: Pattern) -> dict[Place, list[str]]:
    """Images come before videos."""
    tree, matched = Tree(start_of(root, pattern)), defaultdict(list)
    for _, listing in tree.walk(tree.root):
        for path in (*listing.images, *listing.videos):
            if fields := pattern.match(tree.relative(path)):
                matched[place_of(fields)].append(path)
    return matched


def start_of(root: str, pattern: Pattern) -> str:
    return spelled_from(root, os.path.join(root, pattern.start))  # noqa: PTH118


def spelled_from(root: str, path: str) -> str:
    """Without `..`, but beginning as `root` does if it lies there, so that equal paths are equal strings."""
    plain, top = os.path.normpath(path), os.path.normpath(root)
    return root + plain[len(top) :] if f"{plain}/".startswith(f"{top}/") else plain


def place_of(fields: dict[str, str]) -> Place:
    return spelled(fields["suite"]) if "suite" in fields else None, spelled(fields["case"])


def _matches(tree: Tree, top: str, pattern: Pattern) -> Iterator[tuple[str, dict[str, str]]]:
    start = len(top.rstrip("/")) + 1
    for folder, listing in tree.walk(top):
        if folder != top and not listing.videos and listing.images and tree.clips_in(folder) == [folder]:
            # Frames: the pattern may name their folder, or all of them alike, as in `{case}/*.png`.
            first, last = (pattern.match(listing.images[index][start:]) for index in (0, -1))
            if fields := pattern.match(folder[start:], is_folder=True) or (first if first == last else None):
                yield folder, fields
                continue
        videos = {path: fields for path in listing.videos if (fields := pattern.match(path[start:]))}
        yield from ((path, videos[path]) for path in without_twins(list(videos)))
        yield from ((path, fields) for path in listing.images if (fields := pattern.match(path[start:])))


def _seed_order(seed: str | None) -> tuple[int, str]:
    return len(seed or ""), seed or ""

"""Absent is not deleted. Whatever writes scores, publishes or cleans up passes here first."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from metric_impl.errors import CannotRun
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.manifest import Case
from worldatlas_assets.catalog.masks import case_folder
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.planning.upgrade import create_store
from worldatlas_assets.store.past import Gone, latest
from worldatlas_assets.store.revisions import Revision, now
from worldatlas_assets.workspace.layout import portable

SHOWN = 5


def admit_writer(planner: Planner) -> None:
    """Raises while files that the published board rests on seem to be on a disk that is away."""
    if found := absences(planner):
        more = f"\n  and {len(found) - SHOWN} more." if len(found) > SHOWN else ""
        raise CannotRun(
            "Files behind the published results are away, so nothing was changed. Mount their disk or "
            "correct their path.\n  " + "\n  ".join(found[:SHOWN]) + more
        )
    create_store(planner.root)


def absences(planner: Planner) -> list[str]:
    """A sample knows only some of the files, and a protocol may read no masks, so it looks further back."""
    history = planner.past.revisions
    masked = [r for r in history if planner.registry.reads_masks(r.metrics)]
    found = []
    for revision in latest(history):
        check = _Check(planner, revision)
        found += [*check.videos(), *check.case_files("input images", "input_sha256")]
    for revision in latest(masked) if planner.registry.reads_masks(planner.protocol.metrics) else ():
        found += _Check(planner, revision).case_files("masks", "mask_path")
    return list(dict.fromkeys(found))


def retire_folders(root: Path, folders: Iterable[Path]) -> None:
    create_store(root)
    gone = Gone.of(root)
    for folder in folders:
        # A link that leads nowhere is known by its own place.
        for place in (folder.absolute(), folder.absolute().parent.resolve() / folder.name, folder.resolve()):
            gone.folders[portable(place, root)] = now()
    gone.keep(root)


def is_there(path: str) -> bool:
    """An empty folder is not: that is what a mount point looks like without its disk."""
    try:
        with os.scandir(path) as entries:
            return any(entries)
    except OSError as error:
        return isinstance(error, NotADirectoryError)


def mask_place(root: Path, case: Case) -> str:
    """Where the case's masks are, be they shared or made for each video."""
    return case.mask_path or str(case_folder(root, case))


class _Check:
    """Compares the files that one revision was published with to those that are here now."""

    def __init__(self, planner: Planner, revision: Revision) -> None:
        self.planner, self.revision, self.root = planner, revision, planner.root
        retired = planner.past.gone.folders.items()
        self.gone = [self.root / folder for folder, time in retired if time >= revision.last_published_at]

    def videos(self) -> Iterator[str]:
        parts, settings = self.planner.parts, self.planner.workspace.settings
        published = {}
        for each in self.revision.videos:
            if each.model not in settings.retired and parts.intact(each.part):
                table = parts.read(each.part, ["sample_id", "path", "sha256"])
                cases, paths, hashes = (
                    (table.drop_null() if table["path"].null_count else table).to_pydict().values()
                )
                paths = [os.path.join(self.root, path) for path in paths]  # noqa: PTH118
                published[each.model, each.suite] = list(zip(cases, paths, hashes, strict=True))
        known = {path for videos in published.values() for _, path, _ in videos}
        if not (lost := {path for path in known if not is_there(path)}):
            return
        catalog = self._whole_catalog()
        present = [
            ((*partition, entry.case.sample_id), entry.video)
            for partition in catalog.partitions
            for entry in catalog.entries(partition)
            if isinstance(entry.video, Prediction)
        ]
        # A video is not away if it has moved, has a successor, or its case has left the manifest.
        new = {name for case, video in present if video.path not in known for name in (case, video.sha256)}
        listed = {(case.suite, case.sample_id) for case in catalog.all_cases}
        for (model, suite), videos in published.items():
            missed = [
                path
                for case, path, sha256 in videos
                if path in lost and sha256 not in new and (model, suite, case) not in new
                if (suite, case) in listed
            ]
            if folder := self._away(missed, all_lost=len(missed) == len(videos)):
                whole = not any(case[0] == model for case, _ in present)
                yield self._sentence(f"{model}'s videos", folder, model if whole else None)

    def case_files(self, kind: str, was_there: str) -> Iterator[str]:
        if not self.planner.parts.intact(self.revision.cases):
            return
        rows = self.planner.parts.read(self.revision.cases, ["suite", "sample_id", was_there]).to_pylist()
        had = {(row["suite"], row["sample_id"]) for row in rows if row[was_there]}
        paths: dict[str, list[str]] = {}
        for case in self.planner.catalog.all_cases if had else ():
            path = mask_place(self.root, case) if was_there == "mask_path" else case.input_path
            if path and (case.suite, case.sample_id) in had:
                paths.setdefault(case.suite, []).append(path)
        for suite, listed in paths.items():
            lost = [path for path in listed if not is_there(path)]
            if folder := self._away(lost, all_lost=len(lost) == len(listed)):
                yield self._sentence(f"The {kind} of {suite}", folder, None)

    def _whole_catalog(self) -> Catalog:
        return Planner(self.root).catalog if self.planner.sample else self.planner.catalog

    def _away(self, lost: Sequence[str], all_lost: bool) -> Path | None:
        """Where lost files were, if they look unmounted. A few gone from among the rest were deleted."""
        paths = [path for path in map(Path, lost) if not any(map(path.is_relative_to, self.gone))]
        if paths and all_lost:
            return Path(os.path.commonpath(paths))
        places = Counter(map(_highest_absent, paths))
        return next((place for place, count in places.items() if count > 1 or place.is_symlink()), None)

    def _sentence(self, what: str, folder: Path, model: str | None) -> str:
        remedy = [
            "worldatlas",
            "retire",
            "-w",
            str(self.root),
            *([model] if model else ["--folder", str(folder)]),
        ]
        return f"{what} in {folder}. If they are gone for good: {shlex.join(remedy)}"


def _highest_absent(path: Path) -> Path:
    while path != path.parent and not is_there(str(path.parent)):
        path = path.parent
    return path

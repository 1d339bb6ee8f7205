"""Absent is not deleted. Whatever writes scores, publishes or cleans up passes here first."""

import os
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from metric_impl.errors import CannotRun
from metric_impl.passes.base import Input
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.store.revisions import Revision
from worldatlas_assets.store.version import create_store

SHOWN = 5


def admit_writer(planner: Planner, gone: Collection[Path] = ()) -> None:
    """Raises while files that the published board rests on seem to be on a disk that is away."""
    if found := list(absences(planner, gone)):
        more = f"\n  and {len(found) - SHOWN} more." if len(found) > SHOWN else ""
        raise CannotRun(
            "Files behind the published results are away, so nothing was changed. Mount their disk or "
            "correct their path.\n  " + "\n  ".join(found[:SHOWN]) + more
        )
    create_store(planner.root)


def absences(planner: Planner, gone: Collection[Path] = ()) -> Iterator[str]:
    if last := planner.revisions.current():
        yield from _videos(planner, last, gone)
        yield from _inputs(planner, last, gone)


def is_there(path: str) -> bool:
    """An empty folder is not: that is what a mount point looks like without its disk."""
    try:
        with os.scandir(path) as entries:
            return any(entries)
    except OSError as error:
        return isinstance(error, NotADirectoryError)


def _videos(planner: Planner, last: Revision, gone: Collection[Path]) -> Iterator[str]:
    catalog, root = planner.catalog, planner.root
    published = {
        (videos.model, videos.suite): planner.parts.read(
            videos.part, ["sample_id", "path", "sha256"]
        ).to_pydict()
        for videos in last.videos
        if planner.parts.intact(videos.part)
    }
    paths = {key: [os.path.join(root, p) for p in table["path"]] for key, table in published.items()}  # noqa: PTH118
    lost = {path for listed in paths.values() for path in listed if not is_there(path)}
    if not lost:
        return
    known = {path for listed in paths.values() for path in listed}
    present = (entry.video for partition in catalog.partitions for entry in catalog.entries(partition))
    moved = {video.sha256 for video in present if isinstance(video, Prediction) and video.path not in known}
    listed = {(case.suite, case.sample_id) for case in catalog.all_cases}
    settings = planner.workspace.settings
    for (model, suite), table in published.items():
        wanted = [
            path
            for path, case, sha256 in zip(
                paths[model, suite], table["sample_id"], table["sha256"], strict=True
            )
            if sha256 not in moved and (not settings.manifest or (suite, case) in listed)
        ]
        all_lost = len(wanted) == len(table["path"]) and lost.issuperset(wanted)
        # A model that has made its videos anew under other names is not away.
        if model in settings.retired or (all_lost and _has_videos(planner, model, suite)):
            continue
        if folder := _away([path for path in wanted if path in lost], all_lost, gone):
            whole = all_lost and not any(_has_videos(planner, model, other) for other in catalog.suites)
            remedy = [model] if whole else ["--folder", str(folder)]
            yield f"{model}'s videos in {folder}. If they are gone for good: {_retire(planner, remedy)}"


def _has_videos(planner: Planner, model: str, suite: str) -> bool:
    partitions = (partition for partition in planner.catalog.partitions if partition == (model, suite))
    return any(
        isinstance(entry.video, Prediction) for each in partitions for entry in planner.catalog.entries(each)
    )


def _inputs(planner: Planner, last: Revision, gone: Collection[Path]) -> Iterator[str]:
    if not planner.parts.intact(last.cases) or not planner.workspace.settings.manifest:
        return
    before = {(row["suite"], row["sample_id"]): row for row in planner.parts.read(last.cases).to_pylist()}
    kinds = {"input images": ("input_sha256", "input_path")}
    if any(
        Input.MASKS in planner.registry.reads(s) for s in planner.registry.stages_of(planner.protocol.metrics)
    ):
        kinds["masks"] = ("mask_path", "mask_path")
    for kind, (was_there, key) in kinds.items():
        for suite, cases in planner.catalog.suites.items():
            had = (case for case in cases if before.get((suite, case.sample_id), {}).get(was_there))
            paths = [path for case in had if (path := getattr(case, key))]
            lost = [path for path in paths if not is_there(path)]
            if folder := _away(lost, len(lost) == len(paths), gone):
                remedy = _retire(planner, ["--folder", str(folder)])
                yield f"The {kind} of {suite} in {folder}. If they are gone for good: {remedy}"


def _away(lost: Sequence[str], all_lost: bool, gone: Collection[Path]) -> Path | None:
    """Where lost files were, if they look unmounted. A few that are gone from among the rest were deleted."""
    paths = [path for path in map(Path, lost) if not any(map(path.is_relative_to, gone))]
    if paths and all_lost:
        return Path(os.path.commonpath(paths))
    places = Counter(map(_highest_absent, paths))
    return next((place for place, count in places.items() if count > 1 or place.is_symlink()), None)


def _highest_absent(path: Path) -> Path:
    while path != path.parent and not is_there(str(path.parent)):
        path = path.parent
    return path


def _retire(planner: Planner, arguments: list[str]) -> str:
    return shlex.join(["worldatlas", "retire", "-w", str(planner.root), *arguments])

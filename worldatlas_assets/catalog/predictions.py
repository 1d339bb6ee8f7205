"""Finds one model's video for each case: by name, or by upstream's binding."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from metric_impl.errors import Failed, Missing, SettingsError, Unscored
from metric_impl.files import HashCache
from metric_impl.inputs.folders import clips_below, content_hash
from metric_impl.inputs.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, frame_files, is_clutter
from worldatlas_assets.catalog.manifest import BINDING_ONLY, TRACKS_ONLY, Case, locate
from worldatlas_assets.catalog.records import Record, read_records


class Binding(Record):
    sample_id: str | None = None
    path: str
    predictions_root: str | None = None
    source_sha256: str | None = None
    prediction_sha256: str | None = None
    evidence: Any = None
    conditioning_geometry: dict[str, Any] | None = None


class EvaluationRow(Record):
    sample_id: str
    path: str | None = None
    prediction_binding: Binding | None = None


@dataclass(frozen=True, slots=True)
class Prediction:
    path: str
    sha256: str
    geometry: dict[str, Any] | None = None
    """From a binding that ties this very file to the case's image."""

    @property
    def content(self) -> str:
        """Names the frames and times that we read from it. Evidence is keyed by this."""
        return self.sha256


class ModelFolder:
    def __init__(self, root: Path, hashes: HashCache, remap: Mapping[str, Path]) -> None:
        self.root = root
        self._hashes = hashes
        self._remap = remap
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._claimed: set[str] = set()

    def find(self, case: Case) -> Prediction | Unscored:
        try:
            if isinstance(self._rows, SettingsError):
                return Failed("bad_evaluation_manifest", str(self._rows))
            return self._find(case, self._rows.get(case.sample_id, []), has_bindings=bool(self._rows))
        except OSError as error:
            return Failed("unreadable_video", f"Cannot read {self._shown(error.filename)}: {error.strerror}.")

    def _find(self, case: Case, rows: list[EvaluationRow], has_bindings: bool) -> Prediction | Unscored:
        if len(rows) > 1:
            return Failed(
                "ambiguous_video", "The evaluation manifests give this case different videos. Keep one."
            )
        binding = rows[0].prediction_binding if rows else None
        if case.sample_id_policy == BINDING_ONLY and has_bindings:
            if binding is None:
                return Missing("no_video", "The model's evaluation manifest has no video for this case.")
            paths = self._existing(self._bound_path(binding))
        else:
            paths = self._named(f"{case.suite}/{case.stem}", case.stem)
            if not paths and binding:
                paths = self._existing(self._bound_path(binding))
            if not paths and case.sample_id_policy == TRACKS_ONLY and rows and rows[0].path:
                paths = self._existing(locate(rows[0].path, self.root, self._remap))
        self._claimed.update(paths)
        if not paths:
            sought = binding.path if binding else f"{case.suite}/{case.stem}.mp4 or {case.stem}.mp4"
            return Missing("no_video", f"The model's folder has no {sought}, in any video format.")
        if len(paths) > 1:
            return Failed("ambiguous_video", f"{' and '.join(map(self._shown, paths))} both match. Keep one.")
        digest = content_hash(paths[0], self._hashes.sha256)
        if binding and _ties(binding, case, digest):
            return Prediction(paths[0], digest, binding.conditioning_geometry)
        if binding and case.sample_id_policy == BINDING_ONLY:
            return Failed(
                "binding_mismatch",
                f"The binding of {self._shown(paths[0])} lacks evidence, or its id or hashes are not "
                "those of this case and video. Write the evaluation manifest again.",
            )
        return Prediction(paths[0], digest)

    def videos(self) -> Iterator[str]:
        """By relative path."""
        return map(self._shown, clips_below(self.root))

    def unmatched(self) -> list[str]:
        """Videos that no case has claimed so far."""
        claimed = set(map(self._shown, self._claimed))
        holders = {path.rpartition("/")[0] for path in claimed}
        return [path for path in self.videos() if path not in claimed and path not in holders]

    def _named(self, *stems: str) -> list[str]:
        found = []
        for stem in stems:
            folder, _, name = stem.rpartition("/")
            if ".." not in folder.split("/"):
                found += self._listing(folder).get(unicodedata.normalize("NFC", name), [])
        if len(found) > 1:
            # A thumbnail, or a folder of logs, beside the video is not a second video.
            clips = [path for path in found if _is_clip(path)]
            found = clips or found
        return sorted(set(found))

    def _listing(self, folder: str) -> dict[str, list[str]]:
        """Paths by stem and by whole name. macOS stores accented names decomposed."""
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            path = self.root / folder.lstrip("/")
            for entry in list(os.scandir(path)) if path.is_dir() else []:
                name = unicodedata.normalize("NFC", entry.name)
                if not is_clutter(name) and name.lower().endswith(VIDEO_SUFFIXES + IMAGE_SUFFIXES):
                    listing[name.rpartition(".")[0]].append(entry.path)
                    listing[name].append(entry.path)
                elif not is_clutter(name) and entry.is_dir():
                    listing[name].append(entry.path)
        return self._listings[folder]

    def _bound_path(self, binding: Binding) -> str:
        remap = (
            {**self._remap, binding.predictions_root: self.root} if binding.predictions_root else self._remap
        )
        relative = not binding.path.startswith("/") and binding.path[1:2] != ":"
        return locate(binding.path, self.root, {} if relative else remap)

    @staticmethod
    def _existing(path: str) -> list[str]:
        return [path] if os.path.lexists(path) else []

    def _shown(self, path: object) -> str:
        return str(path).removeprefix(f"{self.root}/")

    @cached_property
    def _rows(self) -> dict[str, list[EvaluationRow]] | SettingsError:
        """A bad evaluation manifest fails its own model and no other."""
        rows: dict[str, list[EvaluationRow]] = defaultdict(list)
        files = [
            *self.root.glob("evaluation_manifest.jsonl"),
            *self.root.glob("evaluation_manifest.shard*.jsonl"),
        ]
        try:
            for file in sorted(files):
                for _, row in read_records(file, EvaluationRow):
                    if row not in rows[row.sample_id]:
                        rows[row.sample_id].append(row)
        except SettingsError as error:
            return error
        return rows


def _is_clip(path: str) -> bool:
    return bool(frame_files(Path(path))) if Path(path).is_dir() else path.lower().endswith(VIDEO_SUFFIXES)


def _ties(binding: Binding, case: Case, video_sha256: str) -> bool:
    return (
        binding.sample_id == case.sample_id
        and binding.prediction_sha256 == video_sha256
        and binding.source_sha256 == case.source_sha256
        and bool(binding.source_sha256 and binding.evidence)
    )

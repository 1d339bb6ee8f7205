"""Finds one model's videos of each case: by name, or by upstream's binding."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path

from metric_impl.errors import Failed, Missing, SettingsError, Unscored
from metric_impl.files import HashCache
from metric_impl.inputs.folders import content_hash, reading_revision
from metric_impl.inputs.mask_source import DeclaredGeometry
from worldatlas_assets.catalog.bindings import Binding, EvaluationRow, read_bindings, ties
from worldatlas_assets.catalog.layouts import Files, Seeds
from worldatlas_assets.catalog.manifest import BINDING_ONLY, TRACKS_ONLY, Case, locate

UNBOUND = Missing("no_video", "The model's evaluation manifest has no video for this case.")
BOUND_TWICE = Failed("ambiguous_video", "The evaluation manifests give this case different videos. Keep one.")
NO_INPUT_TO_BIND = Failed(
    "missing_input",
    "The case's input image cannot be read, so its binding cannot be checked. Correct its path.",
)


class Claim(Enum):
    """What a case may do with a file of its name whose path names no suite."""

    OWN = "own"
    CONTESTED = "contested"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Prediction:
    path: str
    sha256: str
    geometry: DeclaredGeometry | None = None
    """From a binding that ties this very file to the case's image."""
    reading: str = ""

    @property
    def content(self) -> str:
        """Names the frames and times that we read from it. Evidence is keyed by this."""
        return f"{self.sha256}+{self.reading}" if self.reading else self.sha256


class Model:
    def __init__(
        self, files: Files, hashes: HashCache, remap: Mapping[str, Path], claim: Callable[[Case], Claim]
    ) -> None:
        self.files = files
        self._hashes, self._remap, self._claim = hashes, remap, claim
        self._located: dict[tuple[str, str], Seeds | Unscored] = {}

    def locate(self, case: Case) -> Seeds | Unscored:
        """Its files of this case, found without reading them."""
        key = case.suite, case.sample_id
        if key not in self._located:
            try:
                self._located[key] = self._locate(case)
            except OSError as error:
                self._located[key] = self._unreadable(error)
        return self._located[key]

    def count(self, case: Case) -> int:
        """How many seeds it offers, sound or not."""
        found = self.locate(case)
        return int(not isinstance(found, Missing)) if isinstance(found, Unscored) else len(found)

    def videos(
        self, case: Case, input_sha256: Callable[[Case], str | None]
    ) -> Iterator[tuple[str | None, Prediction | Unscored]]:
        """Those that `count` counts, by seed."""
        if isinstance(found := self.locate(case), Unscored):
            yield from () if isinstance(found, Missing) else [(None, found)]
            return
        for seed, paths in found.items():
            try:
                yield seed, self._video(case, paths, input_sha256)
            except OSError as error:
                yield seed, self._unreadable(error)

    def claimed(self, cases: Iterable[Case]) -> set[str]:
        found = (seeds for case in cases if not isinstance(seeds := self.locate(case), Unscored))
        return {path for seeds in found for paths in seeds.values() for path in paths}

    def shown(self, path: object) -> str:
        return str(path).removeprefix(f"{self._start}/")

    def _locate(self, case: Case) -> Seeds | Unscored:
        if isinstance(self._bindings, SettingsError):
            return Failed("bad_evaluation_manifest", str(self._bindings))
        if len(rows := self._rows(case)) > 1:
            return BOUND_TWICE
        binding, policy = rows[0].get("prediction_binding") if rows else None, case.sample_id_policy
        if policy == BINDING_ONLY and self._bindings:
            if binding is None:
                return UNBOUND
        elif named := self._named(case):
            return named
        elsewhere = [self._bound_path(binding)] if binding else []
        if policy == TRACKS_ONLY and rows and (written := rows[0].get("path")):
            elsewhere.append(locate(written, self._start, self._remap))
        if path := next(filter(os.path.lexists, elsewhere), None):
            return {None: [path]}
        if binding:
            return Missing("no_video", f"The model's folder has no {binding['path']}, in any video format.")
        return Missing("no_video", self.files.sought(case.suite, case.stem))

    def _named(self, case: Case) -> Seeds | Unscored:
        stem = case.stem
        own = self.files.at(case.suite, stem)
        loose = self.files.at(None, stem)
        # A folder that bears the suite's name is the suite's, even if a case has that name too.
        if not loose or (stem == case.suite and self.files.has_suite(stem)):
            return own
        claim = self._claim(case)
        if claim is Claim.NONE or (claim is Claim.CONTESTED and own):
            return own
        if claim is Claim.CONTESTED:
            name = self.shown(next(iter(loose.values()))[0])
            return Failed(
                "ambiguous_video", f"{name} fits cases of several suites. Move it into its suite's folder."
            )
        if not own:
            return loose
        seeds = dict.fromkeys([*own, *loose])
        return {seed: self.files.tree.choose([*own.get(seed, ()), *loose.get(seed, ())]) for seed in seeds}

    def _video(
        self, case: Case, paths: list[str], input_sha256: Callable[[Case], str | None]
    ) -> Prediction | Unscored:
        if len(paths) > 1:
            names = " and ".join(map(self.shown, sorted(paths)))
            return Failed("ambiguous_video", f"{names} both match. Keep one.")
        [path] = paths
        digest, geometry = content_hash(path, self._hashes.sha256), None
        if (rows := self._rows(case)) and (binding := rows[0].get("prediction_binding")):
            # Upstream's own manifest leaves the hash out, and compares with the image file.
            source = case.source_sha256.lower() if case.source_sha256 else input_sha256(case)
            if ties(binding, case.sample_id, source, digest):
                geometry = binding.get("conditioning_geometry")
            elif case.sample_id_policy == BINDING_ONLY:
                if source is None:
                    return NO_INPUT_TO_BIND
                return Failed(
                    "binding_mismatch",
                    f"The binding of {self.shown(path)} lacks evidence, or its id or hashes are not "
                    "those of this case and video. Write the evaluation manifest again.",
                )
        # To tell its reading, an animated image has to be walked.
        is_image = path.lower().endswith((".gif", ".apng", ".png", ".webp"))
        reading = (
            self._hashes.recall(path, reading_revision, "reading:") if is_image else reading_revision(path)
        )
        return Prediction(path, digest, geometry, reading)

    def _rows(self, case: Case) -> list[EvaluationRow]:
        rows = [] if isinstance(self._bindings, SettingsError) else self._bindings.get(case.sample_id, [])
        if len(rows) > 1 or (rows and self._claim(case) is not Claim.OWN):
            return [row for row in rows if (row.get("suite") or case.suite) == case.suite]
        return rows

    def _bound_path(self, binding: Binding) -> str:
        path, old_root = binding["path"], binding.get("predictions_root")
        if not path.startswith("/") and path[1:2] != ":":
            return locate(path, self._start, {})
        return locate(path, self._start, {**self._remap, old_root: self._start} if old_root else self._remap)

    def _unreadable(self, error: OSError) -> Failed:
        return Failed("unreadable_video", f"Cannot read {self.shown(error.filename)}: {error.strerror}.")

    @cached_property
    def _start(self) -> str:
        return self.files.folder or self.files.tree.root

    @cached_property
    def _bindings(self) -> dict[str, list[EvaluationRow]] | SettingsError:
        """A bad evaluation manifest fails its own model and no other."""
        if self.files.folder is None:
            return {}
        listing = self.files.tree.listing(self.files.folder)
        try:
            return read_bindings([*listing.others, *listing.dangling])
        except SettingsError as error:
            return error

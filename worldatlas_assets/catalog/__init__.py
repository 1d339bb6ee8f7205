"""What there is to score: every model's video and masks for every case, with content hashes."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from natsort import natsorted

from metric_impl.errors import CannotRun, SettingsError, Unscored, unknown
from metric_impl.files import HashCache
from metric_impl.inputs.folders import content_hash
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.names import VIDEO_SUFFIXES, is_clutter
from worldatlas_assets.catalog.manifest import Case, read_manifest
from worldatlas_assets.catalog.masks import CaseMasks, find_masks
from worldatlas_assets.catalog.predictions import ModelFolder, Prediction
from worldatlas_assets.workspace.settings import Workspace

DEFAULT_SUITE = "default"


class Partition(NamedTuple):
    model: str
    suite: str

    def __str__(self) -> str:
        return f"{self.model} × {self.suite}"


@dataclass(frozen=True, slots=True)
class Entry:
    """One model's attempt at one case."""

    case: Case
    video: Prediction | Unscored
    masks: CaseMasks | Unscored
    geometry: dict[str, Any] | None
    verify: bool
    seed: str | None = None
    """Tells a case's videos apart. None where it has one, unnamed."""

    def mask_source(self) -> MaskSource | None:
        if isinstance(self.masks, Unscored):
            return None
        return replace(self.masks.source, geometry=self.geometry, verify=self.verify)


class Catalog:
    """A snapshot, taken part by part as it is asked for."""

    def __init__(self, workspace: Workspace, sample: int | None = None) -> None:
        self.workspace, self.sample = workspace, sample
        self.hashes = HashCache(workspace.root / "cache" / "hashes.json")
        self._remap = {old: workspace.locate(new) for old, new in workspace.settings.remap.items()}
        self._entries: dict[Partition, list[Entry]] = {}
        self._masks: dict[tuple[str, str], CaseMasks | Unscored] = {}

    @cached_property
    def models(self) -> dict[str, ModelFolder]:
        settings = self.workspace.settings
        if settings.predictions is None:
            return {}
        root = self.workspace.locate(settings.predictions)
        if not root.is_dir():
            raise CannotRun(f"The predictions folder {root} does not exist. Mount it, or correct its path.")
        entries = natsorted((path for path in root.iterdir() if not is_clutter(path.name)), key=str)
        folders = [path for path in entries if path.is_dir() and not self.workspace.root.is_relative_to(path)]
        if not folders and any(path.suffix.lower() in VIDEO_SUFFIXES for path in entries):
            raise SettingsError(
                f"{root} holds videos, but it must hold one folder a model. Move them into a folder named "
                "after their model, or score them without a workspace: `worldatlas score FOLDER`."
            )
        for folder in folders:
            if any(c < " " or "\ud800" <= c <= "\udfff" for c in folder.name):
                raise SettingsError(f"The model folder {folder.name!a} has unreadable characters. Rename it.")
        for name in settings.models.keys() - {*settings.retired, *(folder.name for folder in folders)}:
            raise unknown("model in worldatlas.toml", name, (folder.name for folder in folders))
        return {
            folder.name: ModelFolder(folder, self.hashes, self._remap)
            for folder in folders
            if folder.name not in settings.retired
        }

    @cached_property
    def all_cases(self) -> list[Case]:
        manifest = self.workspace.settings.manifest
        return (
            read_manifest(self.workspace.locate(manifest), self._remap) if manifest else self._cases_by_name()
        )

    @cached_property
    def suites(self) -> dict[str, list[Case]]:
        """Cases by suite, without the suites to which no metric applies."""
        suites = defaultdict(list)
        for case in sorted(self.all_cases, key=lambda case: (case.suite, case.sample_id)):
            suites[case.suite].append(case)
        return {
            suite: cases[: self.sample]
            for suite, cases in suites.items()
            if self.workspace.protocol.metrics_of(suite)
        }

    @property
    def partitions(self) -> list[Partition]:
        return [Partition(model, suite) for model in self.models for suite in self.suites]

    @property
    def references(self) -> list[str]:
        """The models that stand beside the ranks."""
        return sorted(
            name for name, model in self.workspace.settings.models.items() if model.role == "reference"
        )

    def seeds(self, case: Case) -> int:
        """How many videos of this case each ranked model owes."""
        return 1

    def entries(self, partition: Partition) -> list[Entry]:
        if partition not in self._entries:
            self._entries[partition] = [self._entry(partition.model, c) for c in self.suites[partition.suite]]
            self.hashes.save(at_most_every=30)
        return self._entries[partition]

    def unchanged(self, entry: Entry) -> bool:
        """Whether the files still hold what was hashed."""
        assert isinstance(entry.video, Prediction)
        try:
            same_video = content_hash(entry.video.path, self.hashes.sha256) == entry.video.sha256
        except OSError:
            return False
        return same_video and (
            isinstance(entry.masks, Unscored) or find_masks(entry.case, self.hashes) == entry.masks
        )

    def input_sha256(self, case: Case) -> str | None:
        """None when the case has no input, or not the one that the manifest describes."""
        try:
            digest = content_hash(case.input_path, self.hashes.sha256) if case.input_path else None
        except OSError:
            return None
        return digest if (case.source_sha256 or digest or "").lower() == digest else None

    def unmatched(self, model: str) -> list[str]:
        for suite in self.suites:
            self.entries(Partition(model, suite))
        unscored_suites = {case.suite for case in self.all_cases} - self.suites.keys()
        return [path for path in self.models[model].unmatched() if path.split("/")[0] not in unscored_suites]

    def _entry(self, model: str, case: Case) -> Entry:
        video = self.models[model].find(case)
        if (key := (case.suite, case.sample_id)) not in self._masks:
            self._masks[key] = find_masks(case, self.hashes)
        geometry, verify = None, True
        if isinstance(video, Prediction) and video.geometry:
            geometry, verify = video.geometry, False
        elif (declared := self.workspace.settings.models.get(model)) and declared.geometry:
            geometry = (
                {"type": declared.geometry} if isinstance(declared.geometry, str) else declared.geometry
            )
            verify = declared.verify_first_frame
        return Entry(case, video, self._masks[key], geometry, verify)

    def _cases_by_name(self) -> list[Case]:
        """A video's first folder, if it is in one, is its suite."""
        names = set()
        for folder in self.models.values():
            for video in folder.videos():
                stem = str(Path(video).with_suffix("")) if video.lower().endswith(VIDEO_SUFFIXES) else video
                suite, slash, rest = normalize("NFC", stem).partition("/")
                names.add((suite, rest) if slash else (DEFAULT_SUITE, suite))
        # model_construct: a name is taken as it is, with any spaces around it.
        return [Case.model_construct(suite=suite, sample_id=stem) for suite, stem in sorted(names)]

"""What there is to score: every model's videos and masks for every case, with content hashes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from metric_impl.errors import Missing, Unscored, unknown
from metric_impl.files import HashCache
from metric_impl.inputs.folders import content_hash
from metric_impl.inputs.mask_source import DeclaredGeometry, MaskSource
from metric_impl.inputs.read_as import ReadAs
from worldatlas_assets.catalog.discovery import Discovery
from worldatlas_assets.catalog.findings import Findings
from worldatlas_assets.catalog.manifest import DEFAULT_SUITE, Case, read_manifest
from worldatlas_assets.catalog.masks import CaseMasks, MaskFinder, with_default_masks
from worldatlas_assets.catalog.owing import Past, Seed, absent_seeds, too_few, withdrawn
from worldatlas_assets.catalog.predictions import Claim, Model, Prediction
from worldatlas_assets.catalog.sample import sampling_order
from worldatlas_assets.workspace.settings import ModelSettings, Workspace


class Partition(NamedTuple):
    model: str
    suite: str

    def __str__(self) -> str:
        return f"{self.model} × {self.suite}"


@dataclass(frozen=True, slots=True)
class Entry:
    """One video that a model owes or has handed in. It gets one row for each metric."""

    case: Case
    video: Prediction | Unscored
    masks: CaseMasks | Unscored
    geometry: DeclaredGeometry | None
    verify: bool
    seed: str | None
    """Tells a case's videos apart. None where it has one, unnamed."""
    read_as: ReadAs

    @property
    def input_path(self) -> Path | None:
        """What its model was given."""
        return Path(path) if (path := self.case.input_path) and self.read_as.starts_from != "text" else None

    def mask_source(self) -> MaskSource | None:
        if isinstance(self.masks, Unscored):
            return None
        return replace(self.masks.source, geometry=self.geometry, verify=self.verify)


class Catalog:
    """A snapshot, taken part by part as it is asked for."""

    def __init__(
        self,
        workspace: Workspace,
        sample: int | None = None,
        past: Past | None = None,
        more: Sequence[Case] = (),
    ) -> None:
        """`more` are cases to try out beside the manifest's."""
        self._more = list(more)
        self.workspace, self.sample, self.past = workspace, sample, past or Past()
        self.hashes = HashCache(workspace.root / "cache" / "hashes.json")
        self._remap = {old: workspace.locate(new) for old, new in workspace.settings.remap.items()}
        self._masks = MaskFinder(workspace.root, self.hashes)
        self._entries: dict[Partition, list[Entry]] = {}
        self._inputs: dict[str, str | None] = {}

    @cached_property
    def discovery(self) -> Discovery:
        return Discovery(self.workspace, self._listed)

    @cached_property
    def models(self) -> dict[str, Model]:
        settings, found = self.workspace.settings, self.discovery.models
        for name in sorted(settings.models.keys() - {*settings.retired, *found}):
            # A published model may have settings while its files are away.
            if not (self.discovery.is_away(name) or name in self.past.models()):
                raise unknown("model in worldatlas.toml", name, found)
        return {
            name: Model(files, self.hashes, self._remap, self._claim)
            for name, files in found.items()
            if name not in settings.retired
        }

    @cached_property
    def references(self) -> list[str]:
        """The models that stand beside the ranks."""
        settings = self.workspace.settings
        return sorted(name for name, model in settings.models.items() if model.role == "reference")

    @cached_property
    def all_cases(self) -> list[Case]:
        cases = self._listed
        if self.workspace.settings.input:
            cases = [case.model_copy(update={"path": self.discovery.input_of(case)}) for case in cases]
        return [with_default_masks(case, self.workspace.root) for case in cases]

    @cached_property
    def suites(self) -> dict[str, list[Case]]:
        """The cases to score, by suite, without the suites to which no metric applies."""
        if not self.sample:
            return self._whole_suites
        suites = {}
        for suite, cases in self._whole_suites.items():
            # Cases that nobody owes take no place from those that the ranks rest on.
            groups = [c for c in cases if c.seeds], [c for c in cases if not c.seeds]
            chosen = (case for group in groups for case in sampling_order(group)[: self.sample])
            suites[suite] = sorted(chosen, key=lambda case: case.sample_id)
        return suites

    @cached_property
    def partitions(self) -> list[Partition]:
        """A model has none in a suite that it never entered."""
        return [
            Partition(model, suite)
            for model in self.models
            for suite in self._entered[model]
            if any(self.owed(model, case) or self.models[model].count(case) for case in self.suites[suite])
        ]

    def settings(self, model: str) -> ModelSettings:
        return self.workspace.settings.models.get(model) or ModelSettings()

    def owed(self, model: str, case: Case) -> int:
        return 0 if model in self.references else case.seeds

    def entries(self, partition: Partition) -> list[Entry]:
        """By case, then by seed. Each video that is owed and absent has an entry, which says so."""
        if partition not in self._entries:
            cases = self.suites[partition.suite] if partition in self.partitions else []
            self._entries[partition] = list(self._entries_of(*partition, cases)) if cases else []
            self.hashes.save(at_most_every=30)
        return self._entries[partition]

    def unchanged(self, entry: Entry) -> bool:
        """Whether the files still hold what was hashed."""
        assert isinstance(entry.video, Prediction)
        hashed = [(entry.video.path, entry.video.sha256)]
        if (image := entry.case.input_path) and (digest := self._inputs.get(image)):
            hashed.append((image, digest))
        if any(self._sha256(path) != digest for path, digest in hashed):
            return False
        masks = MaskFinder(self.workspace.root, self.hashes)
        return (
            isinstance(entry.masks, Unscored)
            or masks.of(entry.case, entry.video, entry.read_as) == entry.masks
        )

    def input_sha256(self, case: Case) -> str | None:
        """None when the case has no input, or not the one that the manifest describes."""
        if not (path := case.input_path):
            return None
        if path not in self._inputs:
            self._inputs[path] = self._sha256(path)
        digest = self._inputs[path]
        return digest if not case.source_sha256 or case.source_sha256.lower() == digest else None

    def unmatched(self, model: str) -> list[str]:
        """Its videos that are of no case."""
        return list(map(self.models[model].shown, self.findings.unmatched(model)))

    def warnings(self) -> list[str]:
        """What was left out or looks wrong, as sentences. It reads no video."""
        entered = {suite for suites in self._entered.values() for suite in suites}
        return list(self.findings.warnings([suite for suite in self._whole_suites if suite not in entered]))

    @cached_property
    def findings(self) -> Findings:
        return Findings(
            self.workspace, self.discovery, self.models, self.all_cases, self.references, self.past
        )

    @cached_property
    def _listed(self) -> list[Case]:
        settings, registry = self.workspace.settings, self.workspace.protocol.registry
        if not settings.manifest:
            return self._more
        path, columns = self.workspace.locate(settings.manifest), registry.columns(registry.stages)
        return read_manifest(path, self._remap, settings.columns, columns) + self._more

    def _sha256(self, path: str) -> str | None:
        try:
            return content_hash(path, self.hashes.sha256)
        except OSError:
            return None

    @cached_property
    def _whole_suites(self) -> dict[str, list[Case]]:
        suites = defaultdict(list)
        for case in sorted(self.all_cases, key=lambda case: (case.suite, case.sample_id)):
            suites[case.suite].append(case)
        return {suite: cases for suite, cases in suites.items() if self.workspace.protocol.metrics_of(suite)}

    @cached_property
    def _entered(self) -> dict[str, list[str]]:
        entered = {}
        for name, model in self.models.items():
            entered[name] = [
                suite
                for suite, cases in self._whole_suites.items()
                if model.files.has_suite(suite) or any(map(model.count, cases))
            ]
            # Videos that all bear the wrong names must show as missing, not make their model vanish.
            if not entered[name] and self.findings.unmatched(name):
                entered[name] = list(self._whole_suites)
        return entered

    def _entries_of(self, name: str, suite: str, cases: list[Case]) -> Iterator[Entry]:
        declared = self.settings(name)
        written, read_as = declared.geometry, ReadAs.parse(str(declared))
        geometry = DeclaredGeometry(type=written) if isinstance(written, str) else written or None
        verify = declared.verify_first_frame if geometry else True
        # A binding vouches for the file's own first frame.
        opens_as_bound = read_as == ReadAs(true_fps=read_as.true_fps)
        pattern = self.discovery.pattern
        published = self.past.seeds(name, suite) if pattern and pattern.has_seeds else {}
        for case in cases:
            for seed, video in self._videos(name, case, published.get(case.sample_id, ())).items():
                masks = self._masks.of(case, video, read_as)
                if isinstance(video, Prediction) and video.geometry and opens_as_bound:
                    yield Entry(case, video, masks, video.geometry, False, seed, read_as)
                else:
                    yield Entry(case, video, masks, geometry, verify, seed, read_as)

    def _videos(self, name: str, case: Case, published: Sequence[Seed]) -> dict[Seed, Prediction | Unscored]:
        model = self.models[name]
        videos = dict(model.videos(case, self.input_sha256))
        if not (owed := self.owed(name, case)) or not (absent := absent_seeds(owed, videos, published)):
            return videos
        if len(published) > owed:
            return videos | dict.fromkeys(absent, withdrawn(name, len(published)))
        why = model.locate(case)
        return videos | dict.fromkeys(absent, why if isinstance(why, Missing) else too_few(len(videos), owed))

    def _claim(self, case: Case) -> Claim:
        if not (rivals := self._namesakes.get(case.stem)):
            return Claim.OWN
        if any(rival.suite == DEFAULT_SUITE for rival in rivals):
            return Claim.OWN if case.suite == DEFAULT_SUITE else Claim.NONE
        # One case that is listed in two suites needs only one video.
        same = len({(rival.sample_id, rival.input_path, rival.shown_prompt) for rival in rivals}) == 1
        return Claim.OWN if same else Claim.CONTESTED

    @cached_property
    def _namesakes(self) -> dict[str, list[Case]]:
        """The cases whose videos bear one name, in different suites."""
        by_stem = defaultdict(list)
        for case in self.all_cases:
            by_stem[case.stem].append(case)
        return {stem: cases for stem, cases in by_stem.items() if len({case.suite for case in cases}) > 1}

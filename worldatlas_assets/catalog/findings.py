"""What the catalog left out, and what looks wrong."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from worldatlas_assets.catalog.discovery import Discovery
from worldatlas_assets.catalog.manifest import Case
from worldatlas_assets.catalog.naming import Name, NamedCases, name_cases, name_of, some
from worldatlas_assets.catalog.predictions import Model
from worldatlas_assets.catalog.tree import without_companions
from worldatlas_assets.workspace.layout import SETTINGS_FILE
from worldatlas_assets.workspace.settings import Workspace


class Findings:
    def __init__(
        self,
        workspace: Workspace,
        discovery: Discovery,
        models: Mapping[str, Model],
        cases: Sequence[Case],
        references: Collection[str],
    ) -> None:
        self._workspace, self._discovery = workspace, discovery
        self._models, self._cases, self._references = models, cases, references
        self._unmatched: dict[str, list[str]] = {}

    def unmatched(self, name: str) -> list[str]:
        if name not in self._unmatched:
            model = self._models[name]
            left, applies = list(self._clips(model)), self._workspace.protocol.metrics_of
            # Upstream's manifest has thousands of cases in suites without a metric. They are sought last.
            scored = {suite for suite in self._suites if applies(suite)}
            for wanted in (True, False):
                claimed = (
                    model.claimed(c for c in self._cases if (c.suite in scored) == wanted) if left else ()
                )
                left = without_companions(left, claimed)
            self._unmatched[name] = left
        return self._unmatched[name]

    def companions(self) -> list[str]:
        """The thumbnails, previews and twins that lie beside a video and bear its name."""
        tree = self._discovery.tree
        videos = {path for model in self._models.values() for path in model.claimed(self._cases)}
        others = [
            path for _, each in tree.listed() for path in (*each.videos, *each.images) if path not in videos
        ]
        unrelated = set(without_companions(others, videos))
        return [tree.relative(path) for path in others if path not in unrelated]

    def named(self, keep_strays: bool = False) -> NamedCases:
        """The cases as the videos' names alone have them."""
        return name_cases(
            {name: model.files for name, model in self._models.items()}, self._references, keep_strays
        )

    def unlisted(self, names: Collection[Name]) -> list[Name]:
        """Those of these names that an unmatched video bears, and no case."""
        borne = set()
        for name, model in self._models.items():
            if unmatched := set(self.unmatched(name)):
                borne |= {name_of(clip) for clip in model.files.clips() if clip.path in unmatched}
        borne -= {(case.suite, case.sample_id) for case in self._cases}
        return [name for name in names if name in borne]

    def warnings(self, empty_suites: Collection[str]) -> Iterator[str]:
        if self._workspace.settings.predictions is not None:
            if empty_suites:
                yield f"No model has a video in the suite {some(empty_suites)}."
            yield from self._about_cases()
            yield from self._about_models()
            yield from self._about_files()

    @cached_property
    def _suites(self) -> set[str]:
        return {case.suite for case in self._cases}

    @staticmethod
    def _clips(model: Model) -> Iterator[str]:
        """Those in its folder too that its pattern does not match."""
        files = model.files
        return files.tree.clips_below(files.folder) if files.folder else (clip.path for clip in files.clips())

    def _about_cases(self) -> Iterator[str]:
        listed = self._workspace.settings.manifest
        if listed and not any(map(self.unmatched, self._models)):
            return
        named = self.named()
        add = shlex.join(["worldatlas", "init", str(self._workspace.root), "--add-cases"])
        if strays := [
            f"{case} ({', '.join(named.strays[suite, case])})" for suite, case in self.unlisted(named.strays)
        ]:
            remedy = f"{add} --as-is" if listed else "list the cases in a manifest"
            yield f"Set aside as strays: {some(strays)}. To make every model owe them: {remedy}"
        if listed and (new := [case for _, case in self.unlisted(named.cases)]):
            yield f"There are videos of cases that the manifest lacks: {some(new)}. To add them: {add}"
        if not listed and named.doubtful:
            yield named.doubt()

    def _about_models(self) -> Iterator[str]:
        unowed = [case for case in self._cases if case.seeds == 0]
        for name, model in self._models.items():
            if name not in self._references and (own := sum(bool(model.count(case)) for case in unowed)):
                yield (
                    f"{name} has {own:,} cases that no other model shares, and they are left out. If it "
                    f'is real footage, set its role = "reference" in {SETTINGS_FILE}.'
                )
        empty = [name for name, model in self._models.items() if not any(self._clips(model))]
        if idle := [name for name in empty if not any(map(self._models[name].count, self._cases))]:
            yield f"No videos in: {some(idle)}."
        pattern = self._discovery.pattern
        if pattern and pattern.has_seeds:
            ranked = {name: model for name, model in self._models.items() if name not in self._references}
            uneven = []
            for case in self._cases:
                counts = sorted(
                    (count, name) for name, model in ranked.items() if (count := model.count(case))
                )
                if counts and counts[0][0] != counts[-1][0]:
                    (fewest, poorest), (most, richest) = counts[0], counts[-1]
                    uneven.append(f"{case.sample_id} ({poorest} {fewest}, {richest} {most})")
            if uneven:
                yield f"The models have different numbers of seeds of {some(uneven)}."

    def _about_files(self) -> Iterator[str]:
        tree, pattern = self._discovery.tree, self._discovery.pattern
        retired = self._workspace.settings.retired
        if pattern:
            everyone = self._discovery.models.values()
            matched = {clip.path for files in everyone for clip in files.clips()}
            homes = tuple(f"{files.folder}/" for files in everyone if files.folder)
            loose = without_companions(
                [p for p in tree.clips_below(tree.root) if not p.startswith(homes)], matched
            )
        else:
            loose = tree.listing(tree.root).videos
        if loose:
            cause = f"do not match the pattern {pattern.text}" if pattern else "lie in no model's folder"
            yield f"Left out, since they {cause}: {some(list(map(tree.relative, loose)))}."
        listings = [listing for _, listing in tree.listed()]
        if dangling := [
            name
            for each in listings
            for path in each.dangling
            if (name := tree.relative(path)) not in retired
        ]:
            yield f"Left out, since these links lead nowhere: {some(dangling)}. Mount their disk."
        if not_utf8 := [tree.relative(path) for each in listings for path in each.not_utf8]:
            yield f"Left out, since their names are not UTF-8 text: {some(not_utf8)}. Rename them."
        if nested := [tree.relative(path) for path, listing in tree.listed() if listing.is_workspace]:
            yield f"Left out, since each holds a {SETTINGS_FILE} of its own: {some(nested)}."

"""What the catalog left out, and what looks wrong."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from worldatlas_assets.catalog.discovery import Discovery
from worldatlas_assets.catalog.manifest import DEFAULT_SUITE, Case, is_name
from worldatlas_assets.catalog.owing import Past
from worldatlas_assets.catalog.predictions import Model
from worldatlas_assets.catalog.tree import spelled, without_companions, without_twins
from worldatlas_assets.figures import listed, plural
from worldatlas_assets.workspace.settings import Workspace


class Findings:
    def __init__(
        self,
        workspace: Workspace,
        discovery: Discovery,
        models: Mapping[str, Model],
        cases: Sequence[Case],
        references: Collection[str],
        past: Past,
    ) -> None:
        self._workspace, self._discovery, self._past = workspace, discovery, past
        self.add_command = shlex.join(["worldatlas", "init", str(workspace.root), "--add-cases"])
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

    def new_cases(self) -> list[Case]:
        """Those that unmatched videos are named after, and that the manifest has never listed."""
        # Videos that lie in no suite's folder join the manifest's suite, if it has just one.
        usual, names = next(iter(self._suites)) if len(self._suites) == 1 else DEFAULT_SUITE, set()
        for name, model in self._models.items():
            if unmatched := set(without_twins(self.unmatched(name))):
                found = (clip for clip in model.files.clips() if clip.path in unmatched)
                names |= {(spelled(clip.suite or usual), spelled(clip.case)) for clip in found}
        names -= {(case.suite, name) for case in self._cases for name in (case.sample_id, case.stem)}
        new = sorted(names.difference(self._past.cases())) if names else []
        return [Case(suite=suite, sample_id=case) for suite, case in new if is_name(suite) and is_name(case)]

    def left_out(self) -> dict[str, list[str]]:
        """Files that are no model's and may hold videos, by why."""
        if self._workspace.settings.predictions is None:
            return {}
        tree, pattern = self._discovery.tree, self._discovery.pattern
        if pattern:
            everyone = self._discovery.models.values()
            matched = {clip.path for files in everyone for clip in files.clips()}
            homes = tuple(f"{files.folder}/" for files in everyone if files.folder)
            loose = [path for path in tree.clips_below(tree.root) if not path.startswith(homes)]
            why, loose = (
                f"they do not match the pattern {pattern.text}: {{}}",
                without_companions(loose, matched),
            )
        else:
            why, loose = "they lie in no model's folder: {}", tree.listing(tree.root).videos
        retired = self._workspace.settings.retired
        found = {why: list(map(tree.relative, loose)), **tree.left_out()}
        found = {
            why: [p for p in paths if p.partition("/")[0] not in retired] for why, paths in found.items()
        }
        return {why: paths for why, paths in found.items() if paths}

    def warnings(self, empty_suites: Collection[str]) -> Iterator[str]:
        if self._workspace.settings.predictions is None:
            return
        if empty_suites:
            yield f"No model has a video in the suite {listed(empty_suites)}."
        if new := [case.sample_id for case in self.new_cases()]:
            add = f"To add them: {self.add_command}"
            yield f"There are videos of cases that the manifest lacks: {listed(new)}. {add}"
        yield from self._about_seeds()
        empty = [name for name, model in self._models.items() if not any(self._clips(model))]
        if idle := [name for name in empty if not any(map(self._models[name].count, self._cases))]:
            yield f"No videos in: {listed(idle)}."
        for why, paths in self.left_out().items():
            yield f"Left out, since {why.replace('{}', listed(paths))}."

    @cached_property
    def _suites(self) -> set[str]:
        return {case.suite for case in self._cases}

    @staticmethod
    def _clips(model: Model) -> Iterator[str]:
        """Those in its folder too that its pattern does not match."""
        files = model.files
        return files.tree.clips_below(files.folder) if files.folder else (clip.path for clip in files.clips())

    def _about_seeds(self) -> Iterator[str]:
        ranked = {name: model for name, model in self._models.items() if name not in self._references}
        cases = [case for case in self._cases if self._workspace.protocol.metrics_of(case.suite)]
        owed, free = [case for case in cases if case.seeds], [case for case in cases if not case.seeds]
        if unowed := [case.sample_id for case in free if any(model.count(case) for model in ranked.values())]:
            yield f"In no mean, since the manifest gives them 0 seeds: {listed(unowed)}."
        for name, model in ranked.items():
            if any(map(model.count, free)) and not any(map(model.count, owed)):
                yield f'{name} has no other cases. If it is real footage, set its role = "reference".'
        shown = [self._models[name] for name in self._references if name in self._models]
        theirs = (case for case in owed if any(model.count(case) for model in shown))
        if lone := [case.sample_id for case in theirs if not any(m.count(case) for m in ranked.values())]:
            yield f"Only reference rows have {listed(lone)}. Give them 0 seeds, or every model owes them."
        if (pattern := self._discovery.pattern) and pattern.has_seeds:
            more = {
                name: sum(max(0, m.count(case) - case.seeds) for case in owed) for name, m in ranked.items()
            }
            if surplus := [f"{plural(count, 'video')} of {name}" for name, count in more.items() if count]:
                yield f"Beyond the manifest's seeds, and averaged with the rest: {listed(surplus)}."

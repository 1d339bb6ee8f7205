"""What earlier commands have recorded about a workspace's models, cases and files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

from pydantic import Field

from worldatlas_assets.catalog.owing import Past, Seed
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.records import StoredRecord
from worldatlas_assets.store.revisions import Revision, RevisionStore


class Gone(StoredRecord):
    """When each was retired. That excuses it in the revisions published until then."""

    FILE = "gone.json"
    folders: dict[str, datetime] = Field(default_factory=dict)
    seeds: dict[str, datetime] = Field(default_factory=dict)
    """By model."""


class Listed(StoredRecord):
    FILE = "listed.json"
    cases: set[tuple[str, str]] = Field(default_factory=set)


def remember_cases(root: Path, names: Iterable[tuple[str, str]]) -> None:
    listed = Listed.of(root)
    if new := set(names) - listed.cases:
        listed.cases |= new
        listed.keep(root)


def latest(revisions: Iterable[Revision]) -> Iterator[Revision]:
    """The workspace's own, back to the last that was not a sample."""
    for revision in revisions:
        if not revision.imported:
            yield revision
            if not revision.sample:
                return


class StoredPast(Past):
    def __init__(self, root: Path) -> None:
        self._root, self._parts = root, PartStore(root)

    @cached_property
    def revisions(self) -> list[Revision]:
        """The workspace's own, the current one first."""
        return [revision for revision in RevisionStore(self._root).all() if not revision.imported]

    @cached_property
    def gone(self) -> Gone:
        return Gone.of(self._root)

    def models(self) -> set[str]:
        return {cell.model for revision in self.revisions for cell in revision.cells}

    def seeds(self, model: str, suite: str) -> dict[str, list[Seed]]:
        found: dict[str, list[Seed]] = {}
        since = self.gone.seeds.get(model, datetime.min)
        for revision in (each for each in latest(self.revisions) if each.last_published_at > since):
            part = next((v.part for v in revision.videos if (v.model, v.suite) == (model, suite)), None)
            if part and self._parts.intact(part):
                seeds = defaultdict(list)
                for case, seed in zip(
                    *self._parts.read(part, ["sample_id", "seed"]).to_pydict().values(), strict=True
                ):
                    seeds[case].append(seed)
                found = seeds | found
        return found

    def cases(self) -> set[tuple[str, str]]:
        return Listed.of(self._root).cases

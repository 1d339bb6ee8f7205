"""The history: every revision of the protocol that was published or imported, and its cells' parts."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from metric_impl.errors import CannotRun
from metric_impl.files import fingerprint
from worldatlas_assets.store.records import StoredRecord


class RevisionMetric(BaseModel):
    dimension: str
    fingerprint: str
    official: bool
    deciders: dict[str, Any]


class RevisionCell(BaseModel):
    model: str
    suite: str
    metric: str
    cases: int
    part: str | None
    """None for a stale cell."""
    why: str | None = None


class Revision(StoredRecord):
    revision: str
    protocol: str
    imported: bool = False
    unofficial_because: str | None
    first_published_at: datetime
    last_published_at: datetime
    parameters: dict[str, Any]
    weights: dict[str, str | None]
    metrics: dict[str, RevisionMetric]
    cells: list[RevisionCell]
    cases: list[dict[str, str | None]] = Field(default_factory=list)
    """Of an imported revision, whose cases the manifest may lack."""


class RevisionStore:
    def __init__(self, workspace: Path) -> None:
        self.folder = workspace / "store" / "revisions"

    def all(self) -> list[Revision]:
        """Most recently published first."""
        revisions = []
        for path in self.folder.glob("*.json"):
            revision = Revision.load(path)
            # Unlike a cache file, this cannot be computed again, so it is not passed over in silence.
            if revision is None:
                raise CannotRun(
                    f"{path} is damaged. Restore it, or delete it to drop that revision from the history; "
                    "no evidence or current score is lost."
                )
            revisions.append(revision)
        return sorted(revisions, key=lambda revision: revision.last_published_at, reverse=True)

    def save(self, revision: Revision) -> None:
        revision.save(self.folder / f"{fingerprint(revision.revision)}.json")

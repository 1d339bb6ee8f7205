"""The history. A revision holds all that its boards need, so nothing that happens later can change it."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from metric_impl.calibration import Calibration
from metric_impl.errors import CannotRun
from metric_impl.files import fingerprint
from metric_impl.metrics.base import Metric
from worldatlas_assets.store.parts import Versions
from worldatlas_assets.store.records import StoredRecord


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class RevisionMetric(BaseModel):
    dimension: str
    calibration: Calibration
    fingerprint: str
    official: bool
    deciders: dict[str, Any]
    in_overall: bool = True
    # Copied from the metric, so that results can be shown where its plug-in is not at hand.
    title: str
    unit: str = ""
    summary: str = ""
    aliases: tuple[str, ...] = ()
    stage: str | None = None
    in_pixels_per_frame: bool = False
    series: tuple[str, ...] = ()
    series_frames: str | None = None
    definition: str | None = None
    recalibrated: bool = False
    """Whether its calibration is another than the one that it comes with."""

    @classmethod
    def of(cls, metric: Metric, /, **values: Any) -> Self:
        return cls.model_validate(vars(metric) | values)


class RevisionCell(BaseModel):
    model: str
    suite: str
    metric: str
    cases: int
    part: str | None
    """None for a stale cell."""
    why: str | None = None


class RevisionVideos(BaseModel):
    model: str
    suite: str
    part: str
    """It also has a row, without a path, for each video that was published before and is absent."""
    read_as: str | None = None


class Revision(StoredRecord):
    revision: str
    protocol: str
    imported: bool = False
    identity: str = ""
    """Of its protocol, weights and sample. Coming back to them with other videos starts a new revision."""
    turn: int = 0
    """The revision with the highest is the current one."""
    sealed: bool = False
    """Whether it has come back after another was current. It then stays as it is, like any past one."""
    snapshot: str = ""
    """A digest of the workspace as it was published."""
    sample: int | None = None
    unofficial_because: str | None
    first_published_at: datetime = Field(default_factory=now)
    last_published_at: datetime = Field(default_factory=now)
    parameters: dict[str, Any]
    weights: dict[str, str | None]
    versions: Versions = Field(default_factory=dict)
    metrics: dict[str, RevisionMetric]
    cells: list[RevisionCell]
    cases: str
    """The part that holds them."""
    references: list[str] = Field(default_factory=list)
    """Models that stand beside the ranks."""
    counted: dict[str, dict[str, bool]] = Field(default_factory=dict)
    """By suite and metric: whether it enters its dimension and overall. Absent while that is open."""
    videos: list[RevisionVideos] = Field(default_factory=list)
    pairs: list[dict[str, Any]] = Field(default_factory=list)

    def parts(self) -> Iterator[tuple[str, str]]:
        """Each with the name of its kind in `rows.SCHEMAS`."""
        yield from (("history_rows", cell.part) for cell in self.cells if cell.part)
        yield from (("video_rows", videos.part) for videos in self.videos)
        yield "case_rows", self.cases

    def repoint(self, parts: Mapping[str, str]) -> None:
        self.cases = parts.get(self.cases, self.cases)
        for cell in self.cells:
            cell.part = cell.part and parts.get(cell.part, cell.part)
        for videos in self.videos:
            videos.part = parts.get(videos.part, videos.part)

    def ranks_as(self, other: Revision) -> bool:
        ours, theirs = ({v.model: v.read_as for v in each.videos if v.read_as} for each in (self, other))
        return ours == theirs and all(
            getattr(self, key) == getattr(other, key) for key in ("cells", "cases", "references", "counted")
        )


class RevisionStore:
    def __init__(self, workspace: Path) -> None:
        self.folder = workspace / "store" / "revisions"

    def path(self, name: str) -> Path:
        return self.folder / f"{fingerprint(name)}.json"

    def all(self) -> list[Revision]:
        """The current one first, then those that were current before it, then the imported ones."""
        revisions = []
        for path in self.folder.glob("*.json"):
            revision = Revision.load(path)
            # Unlike a cache file, this cannot be computed again, so it is not passed over in silence.
            if revision is None:
                raise CannotRun(
                    f"{path} is damaged. Restore it, or delete it: the next run then restores that revision "
                    "from results.duckdb, if it is there."
                )
            revisions.append(revision)
        return sorted(revisions, key=lambda r: (not r.imported, r.turn, r.last_published_at), reverse=True)

    def current(self) -> Revision | None:
        return next((revision for revision in self.all() if not revision.imported), None)

    def save(self, revision: Revision) -> None:
        revision.save(self.path(revision.revision))

    def make_current(self, new: Revision) -> None:
        """Updates the open revision of that identity or finds an equal one. Failing both, names a new one."""
        stored = self.all()
        last = next((revision for revision in stored if not revision.imported), None)
        alike = (r for r in stored if r.identity == new.identity)
        if old := next((r for r in alike if (r is last and not r.sealed) or r.ranks_as(new)), None):
            new.revision, new.first_published_at = old.revision, old.first_published_at
            new.sealed = old.sealed or old is not last
        else:
            names = (new.identity if n == 1 else f"{new.identity}-{n}" for n in count(1))
            new.revision = next(name for name in names if not self.path(name).exists())
        new.turn = last.turn + (old is not last) if last else 1
        self.save(new)

"""Builds `results.duckdb` from the current parts and swaps it in whole."""

import logging
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import duckdb

from metric_impl.errors import CannotRun
from metric_impl.files import TEMPORARY_SUFFIX, fingerprint, replacing, sha256
from worldatlas_assets import pairs
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.locks import holding
from worldatlas_assets.planner import Planner
from worldatlas_assets.rankings import add_rankings
from worldatlas_assets.store import schema, tables, user_tables
from worldatlas_assets.store.database import FILE_NAME, FORMAT_VERSION
from worldatlas_assets.store.records import StoredRecord
from worldatlas_assets.store.revisions import Revision, RevisionCell, RevisionMetric

# Older DuckDB clients can read this storage version, at no cost in size.
BUILD: dict[str, Any] = {
    "storage_compatibility_version": "v1.0.0",
    "autoinstall_known_extensions": False,
    "memory_limit": "1GB",
}

log = logging.getLogger(__name__)


class Published(StoredRecord):
    contents: str
    sha256: str
    has_user_tables: bool


@dataclass(frozen=True)
class Publication:
    """What the database would hold if it were built now."""

    planner: Planner
    current: Revision
    past: list[Revision]

    @classmethod
    def prepare(cls, planner: Planner) -> "Publication":
        current, stored = _current_revision(planner), planner.revisions.all()
        for revision in stored:
            if revision.revision == current.revision:
                current.first_published_at = revision.first_published_at
        past = [revision for revision in stored if revision.revision != current.revision]
        for cell in (cell for revision in past for cell in revision.cells):
            if cell.part and not planner.parts.intact(cell.part):
                cell.part, cell.why = None, "its stored scores are damaged"
        return cls(planner, current, past)

    @property
    def database(self) -> Path:
        return self.planner.root / FILE_NAME

    @property
    def record(self) -> Path:
        return self.planner.root / "store" / "published.json"

    def contents(self) -> str:
        catalog, times = self.planner.catalog, {"first_published_at", "last_published_at"}
        videos = (entry.video for partition in catalog.partitions for entry in catalog.entries(partition))
        return fingerprint(
            [version("worldatlas"), FORMAT_VERSION, self.planner.workspace.settings.synthetic],
            [revision.model_dump_json(exclude=times) for revision in (self.current, *self.past)],
            tables.case_rows(self.planner, self.past),
            [video.path + video.sha256 for video in videos if isinstance(video, Prediction)],
        )

    def untouched(self) -> Published | None:
        """The record of the last publication, if the database is still exactly that file."""
        published = Published.load(self.record)
        if not published or not self.database.exists() or user_tables.write_ahead_log(self.database).exists():
            return None
        return published if self.planner.catalog.hashes.sha256(self.database) == published.sha256 else None

    def is_published(self) -> bool:
        published = self.untouched()
        audited = (self.planner.root / pairs.AUDIT_FILE).exists()
        return published is not None and audited and published.contents == self.contents()


def publish(root: Path) -> Publication:
    # Held from listing the parts to the swap, or a slow publisher would undo a newer one.
    with holding(root, "publish", "publishing"):
        publication = Publication.prepare(Planner(root))
        if not publication.is_published():
            try:
                _build_and_swap(publication)
            except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
                raise CannotRun(
                    f"Cannot write {publication.database}, which stays as it was: {error}"
                ) from error
    return publication


def _build_and_swap(publication: Publication) -> None:
    planner, database = publication.planner, publication.database
    for leftover in planner.root.glob(f".*{TEMPORARY_SUFFIX}*"):
        if leftover.is_file():
            leftover.unlink()
    if publication.current.cells:
        planner.revisions.save(publication.current)
    with replacing(database) as temporary:
        with closing(duckdb.connect(temporary, config=BUILD)) as connection:
            connection.execute("SET enable_progress_bar = false")
            tables.fill(connection, planner, publication.current, publication.past)
            add_rankings(connection)
            chosen = pairs.choose(connection, planner)
            schema.insert(connection, "pairs", map(pairs.table_row, chosen))
            untouched = publication.untouched()
            must_keep = database.exists() and not (untouched and user_tables.is_readable(database))
            has_user_tables = False
            if database.exists() and (untouched is None or untouched.has_user_tables):
                try:
                    has_user_tables = user_tables.carry_over(database, connection)
                except duckdb.Error as error:
                    log.warning("Could not copy your own tables from the old %s: %s", FILE_NAME, error)
                    must_keep = True
            # Closing would swallow an error, such as a full disk.
            connection.execute("CHECKPOINT")
        if must_keep:
            user_tables.set_aside(database)
        user_tables.write_ahead_log(database).unlink(missing_ok=True)
        digest = sha256(temporary)
    pairs.write_audit(planner.root, chosen, publication.current)
    Published(contents=publication.contents(), sha256=digest, has_user_tables=has_user_tables).save(
        publication.record
    )


def _current_revision(planner: Planner) -> Revision:
    recipe, protocol = planner.recipe, planner.protocol
    metrics = {
        name: RevisionMetric(
            dimension=entry.dimension,
            fingerprint=recipe.fingerprints[name],
            official=recipe.unofficial_because(name) is None,
            deciders=recipe.deciders(name),
        )
        for name, entry in protocol.metrics.items()
    }
    cells = [
        RevisionCell(
            **state.cell._asdict(),
            cases=len(planner.catalog.suites[state.cell.suite]),
            part=state.calibrated.part if state.calibrated else None,
            why=planner.why(state) if state.stale else None,
        )
        for state in planner.plan()
    ]
    identity = fingerprint(
        recipe.fingerprints, [entry.dimension for entry in metrics.values()], protocol.suites
    )
    return Revision(
        revision=f"{protocol.name}-{identity[:8]}",
        protocol=protocol.name,
        unofficial_because=recipe.unofficial_because(),
        first_published_at=tables.now(),
        last_published_at=tables.now(),
        parameters=protocol.parameters(),
        weights=recipe.weight_hashes(),
        metrics=metrics,
        cells=cells,
    )

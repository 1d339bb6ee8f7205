"""Fills the base tables of a new database from the parts and the catalog."""

import glob
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from metric_impl.stages import stages_of
from worldatlas_assets.catalog import Partition
from worldatlas_assets.catalog.manifest import Strata
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.layout import portable
from worldatlas_assets.planner import Planner
from worldatlas_assets.store import schema
from worldatlas_assets.store.database import FORMAT_VERSION
from worldatlas_assets.store.revisions import Revision
from worldatlas_assets.store.schema import insert

Row = dict[str, Any]

PARTS = """(SELECT * EXCLUDE (filename), parse_filename(filename, true) AS part
            FROM read_parquet($files, filename = true, hive_partitioning = false))"""


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def fill(
    connection: duckdb.DuckDBPyConnection, planner: Planner, current: Revision, past: list[Revision]
) -> None:
    schema.create(connection, Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
    synthetic = planner.workspace.settings.synthetic
    insert(
        connection,
        "workspace",
        [{"format_version": FORMAT_VERSION, "published_at": now(), "synthetic": synthetic}],
    )
    current_parts = {(c.model, c.suite, c.metric): c.part for c in current.cells}
    for revision in (current, *past):
        _insert_revision(connection, revision, revision is current, current_parts)
    insert(connection, "cases", case_rows(planner, past))

    connection.execute("CREATE TEMP TABLE current_cells AS FROM history_cells LIMIT 0")
    connection.execute("CREATE TEMP TABLE located AS FROM videos LIMIT 0")
    insert(connection, "current_cells", _stored_cells(current))
    insert(connection, "located", video_rows(planner, current))
    if files := _files(planner, current_parts.values()):
        connection.execute(
            f"""INSERT INTO scores BY NAME SELECT * EXCLUDE (revision, part, width, height, frames, fps)
                FROM {PARTS} JOIN current_cells USING (part)""",
            files,
        )
        connection.execute(
            f"""INSERT INTO videos BY NAME
                SELECT * FROM (SELECT model, suite, sample_id, path, sha256, evidence FROM located) JOIN (
                    SELECT model, suite, sample_id, max(COLUMNS(['width', 'height', 'frames', 'fps']))
                    FROM {PARTS} JOIN current_cells USING (part) GROUP BY ALL
                ) USING (model, suite, sample_id)""",
            files,
        )
    past_parts = connection.execute("SELECT part FROM history_cells").fetchall()
    if files := _files(planner, (part for (part,) in past_parts)):
        connection.execute(
            f"INSERT INTO history_rows BY NAME SELECT * EXCLUDE (width, height, frames, fps) FROM {PARTS}",
            files,
        )


def case_rows(planner: Planner, past: Sequence[Revision]) -> list[Row]:
    blank = dict.fromkeys(("input_path", "input_sha256", "prompt", "prompt_source", *Strata.model_fields))
    rows: dict[object, Row] = {(c["suite"], c["sample_id"]): blank | c for r in past for c in r.cases}
    for cases in planner.catalog.suites.values():
        for case in cases:
            rows[case.suite, case.sample_id] = {
                **{key: getattr(case, key) for key in Strata.model_fields},
                "input_path": case.input_path and portable(case.input_path, planner.root),
                "input_sha256": planner.catalog.input_sha256(case),
                "prompt": case.shown_prompt,
                "prompt_source": case.prompt_source,
            }
    return list(rows.values())


def video_rows(planner: Planner, current: Revision) -> Iterator[Row]:
    metrics: dict[Partition, list[str]] = {}
    for cell in current.cells:
        if cell.part:
            metrics.setdefault(Partition(cell.model, cell.suite), []).append(cell.metric)
    for partition, names in metrics.items():
        stages = stages_of(names)
        for entry in planner.catalog.entries(partition):
            if isinstance(entry.video, Prediction):
                keys = {stage: key for stage in stages if isinstance(key := planner.key(entry, stage), str)}
                yield {
                    **partition._asdict(),
                    "sample_id": entry.case.sample_id,
                    "path": portable(entry.video.path, planner.root),
                    "sha256": entry.video.sha256,
                    "evidence": json.dumps(keys),
                }


def _insert_revision(
    connection: duckdb.DuckDBPyConnection,
    revision: Revision,
    is_current: bool,
    current_parts: dict[tuple[str, str, str], str | None],
) -> None:
    name = {"revision": revision.revision}
    row = revision.model_dump(
        include={"revision", "protocol", "imported", "unofficial_because", "first_published_at"}
    )
    row |= {"is_current": is_current, "official": revision.unofficial_because is None}
    row |= {"parameters": json.dumps(revision.parameters), "weights": json.dumps(revision.weights)}
    insert(connection, "protocols", [row])
    metrics = (
        {**name, "metric": m, **e.model_dump(exclude={"deciders"})} for m, e in revision.metrics.items()
    )
    insert(connection, "metrics", metrics)
    cells = ({**name, **c.model_dump(exclude={"part"}), "stale": c.part is None} for c in revision.cells)
    insert(connection, "cells", cells)
    stored = list(_stored_cells(revision))
    for cell in stored:
        if cell["part"] == current_parts.get((cell["model"], cell["suite"], cell["metric"])):
            cell["part"] = None
    insert(connection, "history_cells", stored)


def _stored_cells(revision: Revision) -> Iterator[Row]:
    for cell in revision.cells:
        if cell.part:
            yield {
                **cell.model_dump(include={"model", "suite", "metric", "part"}),
                "revision": revision.revision,
                "protocol": revision.protocol,
                "official": revision.metrics[cell.metric].official,
            }


def _files(planner: Planner, parts: Iterable[str | None]) -> dict[str, list[str]] | None:
    # DuckDB takes every path as a pattern.
    paths = [glob.escape(str(planner.parts.path(part))) for part in dict.fromkeys(parts) if part]
    return {"files": paths} if paths else None

"""Brings a database's tables into line with the stored revisions, touching only what differs."""

import glob
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from metric_impl.files import fingerprint
from worldatlas_assets.publishing import ranking_tables as rankings
from worldatlas_assets.publishing import schema
from worldatlas_assets.store import FORMAT_VERSION, rows
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.revisions import Revision, now

SQL = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8") + rankings.SQL
LAYOUT = fingerprint(SQL, rankings.RULES_VERSION)
BY_REVISION = [
    table for table in schema.relations(SQL, ["TABLE"]) if table not in ("workspace", *rows.SCHEMAS)
]


def digests(revisions: Sequence[Revision]) -> dict[str, str]:
    """By name. `revisions` are in the store's order, here and in `fill`."""
    return {r.revision: fingerprint(r.model_dump_json(), _is_current(r, revisions)) for r in revisions}


def fill(
    connection: DuckDBPyConnection, parts: PartStore, revisions: Sequence[Revision], synthetic: bool
) -> None:
    connection.execute("DELETE FROM workspace")
    connection.execute(
        "INSERT INTO workspace VALUES (?, ?, ?, ?)", [FORMAT_VERSION, now(), synthetic, schema.relations(SQL)]
    )
    for table in rows.SCHEMAS:
        wanted = (part for revision in revisions for kind, part in revision.parts() if kind == table)
        _fill_rows(connection, table, parts, wanted)
    new = digests(revisions)
    old = dict(connection.execute("SELECT revision, digest FROM stored_revisions").fetchall())
    for table in BY_REVISION:
        outdated = [name for name in old if old[name] != new.get(name)]
        connection.execute(f"DELETE FROM {table} WHERE revision IN ?::VARCHAR[]", [outdated])
    for revision in revisions:
        if (digest := new[revision.revision]) != old.get(revision.revision):
            for table, its_rows in _tables(revision, _is_current(revision, revisions), digest).items():
                schema.insert(connection, table, ({"revision": revision.revision} | row for row in its_rows))
            rankings.add_rankings(connection, revision.revision)


def _is_current(revision: Revision, revisions: Sequence[Revision]) -> bool:
    return revision is revisions[0] and not revision.imported


def _fill_rows(connection: DuckDBPyConnection, table: str, parts: PartStore, wanted: Iterable[str]) -> None:
    wanted = dict.fromkeys(wanted)
    held = {part for (part,) in connection.execute(f"SELECT DISTINCT part FROM {table}").fetchall()}
    if unwanted := list(held.difference(wanted)):
        connection.execute(f"DELETE FROM {table} WHERE part IN ?", [unwanted])
    # DuckDB takes every path as a pattern.
    if files := [
        glob.escape(str(parts.path(part))) for part in wanted if part not in held and parts.intact(part)
    ]:
        connection.execute(
            f"""INSERT INTO {table} BY NAME
                SELECT * EXCLUDE (filename), parse_filename(filename, true) AS part
                FROM read_parquet(?, filename = true, hive_partitioning = false)""",
            [files],
        )


def _tables(revision: Revision, is_current: bool, digest: str) -> dict[str, Iterable[dict[str, Any]]]:
    """The revision's rows, by table."""
    plain = {
        "protocol",
        "imported",
        "unofficial_because",
        "first_published_at",
        "last_published_at",
        "sample",
    }
    about = revision.model_dump(include=plain)
    about |= {"is_current": is_current, "official": not revision.unofficial_because}
    about |= {key: json.dumps(getattr(revision, key)) for key in ("parameters", "weights", "versions")}
    shared = {
        name: {"protocol": revision.protocol, "official": metric.official, "fingerprint": metric.fingerprint}
        | metric.calibration.model_dump(include={"mean", "std"})
        | {f"anchor_{n}": anchor for n, anchor in enumerate(metric.calibration.anchors)}
        | {f"score_{n}": score for n, score in enumerate(metric.calibration.scores)}
        for name, metric in revision.metrics.items()
    }
    return {
        "stored_revisions": [
            {"record": revision.model_dump_json(), "cases": revision.cases, "digest": digest}
        ],
        "protocols": [about],
        "metrics": (
            {"metric": name, **m.model_dump(exclude={"deciders"})} for name, m in revision.metrics.items()
        ),
        "cells": (
            cell.model_dump(exclude={"part"})
            | {"stale": not cell.part, "reference": cell.model in revision.references}
            | {"counted": revision.counted.get(cell.suite, {}).get(cell.metric)}
            for cell in revision.cells
        ),
        "history_cells": (
            c.model_dump(exclude={"cases", "why"}) | shared[c.metric] for c in revision.cells if c.part
        ),
        "video_parts": (videos.model_dump() for videos in revision.videos),
        "pair_history": map(_pair_row, revision.pairs),
    }


def _pair_row(pair: dict[str, Any]) -> dict[str, Any]:
    sides = ("high", "low")
    return {
        **{key: pair[key] for key in ("suite", "metric", "position", "sample_id", "gap", "official")},
        **{
            f"{side}_{key}": pair[side].get(key)
            for side in sides
            for key in ("model", "seed", "raw", "normalized")
        },
        "verification": json.dumps({side: pair[side]["verification"] for side in sides}),
    }

"""Brings a store of format 1 to format 2. It runs no network, and can be interrupted and repeated."""

import json
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from metric_impl.calibration import Calibration
from metric_impl.errors import CannotRun
from metric_impl.files import fingerprint
from metric_impl.passes.motion import MASKS
from metric_impl.passes.pairs import FIRST_FRAME, VISIBLE_MOTION
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.store import rows
from worldatlas_assets.store.connection import Locked, connect
from worldatlas_assets.store.evidence import EvidenceStore
from worldatlas_assets.store.parts import PartStore, Receipt
from worldatlas_assets.store.revisions import Revision, RevisionMetric, RevisionStore, RevisionVideos, now
from worldatlas_assets.workspace.layout import AUDIT_FILE, portable
from worldatlas_assets.workspace.settings import Workspace

Row = dict[str, Any]


class Migration:
    def __init__(self, root: Path) -> None:
        self.root, self.parts, self.revisions = root, PartStore(root), RevisionStore(root)
        self.recipe = Recipe(load_protocol(), {})
        self.converted = cache(self._converted)
        # Format 1 kept strata, videos and pairs in the database alone.
        self.videos: list[Row] = self._query("FROM videos, workspace WHERE format_version = 1").to_pylist()
        self.cases = self._cases()

    def run(self) -> None:
        for path in self.parts.receipts.glob("raw-*.json"):
            if (old := _read(path)) and old.get("format") == 1 and (part := self.converted(old["part"])):
                Receipt(inputs=old["inputs"], part=part, counts=old["counts"], transient=old["pending"]).save(
                    path
                )
        # A damaged revision is left for the store to report.
        records = [record for path in self.revisions.folder.glob("*.json") if (record := _read(path))]
        names = {record["revision"] for record in records}
        records += [
            self._published(row)
            for row in self._query("FROM protocols, workspace WHERE format_version = 1").to_pylist()
            if row["revision"] not in names
        ]
        records = [record for record in records if record["cells"]]
        records.sort(key=lambda record: (not record["imported"], record["last_published_at"]))
        for turn, record in enumerate(records, 1):
            if record["format"] == 1:
                self.revisions.save(self._revision(record, turn))
        self._rename_pair_checks()

    def _published(self, row: Row) -> Row:
        """A revision that only the database still has."""
        metrics = self._query("FROM metrics WHERE revision = ?", row["revision"]).to_pylist()
        cells = self._query("FROM cells WHERE revision = ?", row["revision"]).to_pylist()
        return row | {
            "format": 1,
            "last_published_at": (now() if row["is_current"] else row["first_published_at"]).isoformat(),
            "parameters": json.loads(row["parameters"]),
            "weights": json.loads(row["weights"]),
            "metrics": {metric["metric"]: metric | {"deciders": {}} for metric in metrics},
            "cells": [cell | {"part": None if cell["stale"] else "lost"} for cell in cells],
            "cases": [],
        }

    def _revision(self, old: Row, turn: int) -> Revision:
        name, parameters, ids = old["revision"], old["parameters"], set()
        for cell in (cell for cell in old["cells"] if cell["part"]):
            cell["part"] = self.converted(cell["part"]) or self._published_part(name, cell)
            if cell["part"]:
                ids |= {
                    (cell["suite"], each)
                    for each in self.parts.read(cell["part"], ["sample_id"])[0].to_pylist()
                }
            else:
                cell["why"] = "its stored scores are damaged"
        for suite, count in {cell["suite"]: cell["cases"] for cell in old["cells"]}.items():
            # A report that held successful generations only was counted against the whole manifest.
            if len(listed := {key for key in (*self.cases, *ids) if key[0] == suite}) == count:
                ids |= listed
        own = {(row["suite"], row["sample_id"]): row for row in old["cases"]}
        cases = [
            self.cases.get(key) or own.get(key) or {"suite": key[0], "sample_id": key[1]}
            for key in sorted(ids)
        ]
        for metric, entry in old["metrics"].items():
            entry["calibration"] = {
                key: parameters[f"{metric}.calibration.{key}"] for key in Calibration.model_fields
            }
            described = self.recipe.registry.metrics.get(metric)
            old["metrics"][metric] = (
                RevisionMetric.of(described, **entry) if described else entry | {"title": metric}
            )
        changes = {
            "format": 2,
            "identity": name,
            "turn": turn,
            "cases": self.parts.put(rows.case_table(cases)),
        }
        revision = Revision.model_validate(old | changes)
        if (audit := _read(self.root / AUDIT_FILE) or {}).get("revision") == name:
            revision.pairs = audit["examples"]
        if len(self._query("FROM protocols WHERE is_current AND revision = ?", name)):
            partitions = defaultdict(list)
            for video in self.videos:
                partitions[video["model"], video["suite"]].append(video)
            for (model, suite), videos in partitions.items():
                part = self.parts.put(pa.Table.from_pylist(videos, rows.VIDEOS))
                revision.videos.append(RevisionVideos(model=model, suite=suite, part=part))
        return revision

    def _converted(self, part: str) -> str | None:
        """A calibrated part loses its scores and so becomes its raw one, which all calibrations share."""
        return (
            self.parts.put(rows.conformed(self.parts.read(part), rows.SCORES))
            if self.parts.intact(part)
            else None
        )

    def _published_part(self, revision: str, cell: Row) -> str | None:
        query = """SELECT *, unnest(from_json(details -> 'video',
                '{"width": "INT", "height": "INT", "frames": "INT", "fps": "DOUBLE"}'))
            FROM score_history WHERE (revision, model, suite, metric) = (?, ?, ?, ?) ORDER BY sample_id"""
        table = self._query(query, revision, cell["model"], cell["suite"], cell["metric"])
        return self.parts.put(rows.conformed(table, rows.SCORES)) if len(table) else None

    def _cases(self) -> dict[tuple[str, str], Row]:
        """The manifest stands in for a database that is gone, and says where the masks in use are."""
        listed = {}
        with suppress(CannotRun):
            listed = {(c.suite, c.sample_id): c for c in Catalog(Workspace.open(self.root)).all_cases}
        published = self._query("FROM cases").to_pylist() or [
            case.model_dump(exclude={"seeds"}) for case in listed.values()
        ]
        cases = {(row["suite"], row["sample_id"]): row | {"mask_path": None} for row in published}
        for video in self.videos:
            key = video["suite"], video["sample_id"]
            if (
                MASKS.name in json.loads(video["evidence"])
                and key in listed
                and (path := listed[key].mask_path)
            ):
                cases[key]["mask_path"] = portable(path, self.root)
        return cases

    def _rename_pair_checks(self) -> None:
        store = EvidenceStore(self.root)
        for video in self.videos:
            image = self.cases.get((video["suite"], video["sample_id"]), {}).get("input_sha256")
            old = fingerprint(1, video["sha256"], image)
            for stage, inputs in (FIRST_FRAME.name, image), (VISIBLE_MOTION.name, ""):
                if old in store.keys(stage) and (outcome := store.read(stage, old)):
                    store.write(stage, self.recipe.key(stage, f"{video['sha256']}:{inputs}"), outcome)

    def _query(self, query: str, *values: str) -> pa.Table:
        """Empty where the database is absent or damaged. One that is only locked must be waited for."""
        try:
            with connect(self.root) as connection:
                return connection.sql(query, params=list(values)).to_arrow_table()
        except Locked:
            raise
        except CannotRun, duckdb.Error:
            return pa.table({})


def _read(path: Path) -> Row | None:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return None

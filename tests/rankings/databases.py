"""Builds a results.duckdb from plain lists, as the publisher would."""

import json
from datetime import datetime, timedelta
from importlib.resources import files

import duckdb

from worldatlas_assets.rankings import add_rankings
from worldatlas_assets.store import schema
from worldatlas_assets.store.schema import insert

SUITE = "image_dynamic"
STALE = "stale"


def outcome(value):
    if not isinstance(value, str):
        return {"status": "scored", "reason": None, "message": None, "raw": value, "normalized": value}
    status = "not_applicable" if value == "weights_unavailable" else value
    return {"status": status, "reason": value, "message": f"It is {value}.", "raw": None, "normalized": None}


def revision(scores, name="preview-1", suite=SUITE, imported=False, official=False, parameters=None):
    """`scores` is {model: {metric: a list of numbers and statuses, or STALE}}."""
    return locals()


def build(folder, *revisions, current=True, cases=(), videos=(), pairs=()):
    """The last revision is the current one. Entries with the same name are suites of one revision."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "building.duckdb"
    current_name = revisions[-1]["name"] if current and revisions else None
    with duckdb.connect(path) as connection:
        schema.create(connection, (files("worldatlas_assets.store") / "schema.sql").read_text())
        connection.execute("INSERT INTO workspace VALUES (1, '2027-01-01', false)")
        for age, name in enumerate(dict.fromkeys(entry["name"] for entry in revisions)):
            entries = [entry for entry in revisions if entry["name"] == name]
            add_revision(connection, entries, name == current_name, datetime(2027, 1, 1) + timedelta(age))
        for table, rows in {"cases": cases, "videos": videos, "pairs": pairs}.items():
            insert(connection, table, [{"suite": SUITE} | row for row in rows])
        connection.execute(
            """INSERT INTO cases BY NAME
            SELECT DISTINCT suite, sample_id FROM score_history ANTI JOIN cases USING (suite, sample_id)"""
        )
        add_rankings(connection)
    path.replace(folder / "results.duckdb")
    return folder


def add_revision(connection, entries, is_current, published_at):
    name, official = entries[0]["name"], entries[0]["official"]
    key = {"revision": name}
    labels = {"official": official, "protocol": name.split("-")[0]}
    facts = {
        "is_current": is_current,
        "imported": entries[0]["imported"],
        "unofficial_because": None if official else "The protocol is a preview.",
        "first_published_at": published_at,
        "parameters": json.dumps(entries[0]["parameters"] or {}),
        "weights": "{}",
    }
    insert(connection, "protocols", [key | labels | facts])
    metrics = {metric for entry in entries for cells in entry["scores"].values() for metric in cells}
    dimensions = {
        metric: "action_control" if metric == "motion_accuracy" else "physics" for metric in metrics
    }
    insert(
        connection,
        "metrics",
        [
            key | {"metric": metric, "dimension": dimensions[metric], "official": official}
            for metric in metrics
        ],
    )
    for entry in entries:
        cells = [
            (key | {"model": model, "suite": entry["suite"], "metric": metric}, values)
            for model, by_metric in entry["scores"].items()
            for metric, values in by_metric.items()
        ]
        count = max((len(values) for _, values in cells if values != STALE), default=3)
        insert(
            connection,
            "cells",
            [
                cell | {"cases": count, "stale": values == STALE, "why": "It is new." * (values == STALE)}
                for cell, values in cells
            ],
        )
        history, scores, past_rows = [], [], []
        for cell, values in cells:
            if values == STALE:
                continue
            part = None if is_current else repr(cell)
            history.append(cell | labels | {"part": part})
            rows = [{"sample_id": f"case{i:04}", "details": "{}"} | outcome(v) for i, v in enumerate(values)]
            if is_current:
                scores += [
                    {name: cell[name] for name in ("model", "suite", "metric")} | labels | row for row in rows
                ]
            else:
                past_rows += [{"part": part} | row for row in rows]
        for table, rows in {"history_cells": history, "scores": scores, "history_rows": past_rows}.items():
            insert(connection, table, rows)

"""Writes one model's scores as upstream's report files."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

import duckdb

from metric_impl.errors import Status
from metric_impl.files import replacing, write_json
from worldatlas_assets.results.exchange.spreadsheet import write_csv

PER_SAMPLE = "per_sample_scores.jsonl"
MISSING_PREDICTION = "missing prediction"
STRATA = ("style", "environment", "scene", "motion_category")
DECIMALS = 4

Row = dict[str, Any]
ROWS = """
    SELECT s.*, cases.* EXCLUDE (suite, sample_id), videos.path AS prediction_path, videos.sha256
    FROM (FROM score_history WHERE revision = $revision AND model = $model) s
    LEFT JOIN cases USING (suite, sample_id)
    LEFT JOIN (FROM videos WHERE $revision IN (SELECT revision FROM protocols WHERE is_current)) videos
        USING (model, suite, sample_id)
    ORDER BY suite, sample_id, metric"""


def write_report(connection: duckdb.DuckDBPyConnection, revision: str, model: str, folder: Path) -> None:
    key = {"revision": revision, "model": model}
    rows = connection.sql(ROWS, params=key).to_arrow_table().to_pylist()
    with replacing(folder / PER_SAMPLE) as temporary, temporary.open("w", encoding="utf-8") as file:
        for _, case in groupby(rows, lambda row: (row["suite"], row["sample_id"])):
            file.write(json.dumps(_line(list(case))) + "\n")

    means = connection.execute(
        """SELECT level, suite, metric, mean FROM leaderboard_history
           WHERE revision = $revision AND model = $model AND mean IS NOT NULL ORDER BY ALL""",
        key,
    ).fetchall()
    summaries: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for level, suite, name, mean in means:
        summaries[level][suite][name] = round(mean, DECIMALS)
    columns = {
        f"{suite}__{name}": mean for suite, ms in summaries["metric"].items() for name, mean in ms.items()
    }
    with (
        replacing(folder / "leaderboard.csv") as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        write_csv(
            file, ["model_name", *sorted(columns)], [[model, *(columns[name] for name in sorted(columns))]]
        )
    files = {
        "per_metric_summary": summaries["metric"],
        "per_dimension_summary": summaries["dimension"],
        "domain_breakdown": {stratum: _means_by(stratum, rows) for stratum in STRATA},
        "metric_failures": _reasons(row for row in rows if row["status"] in (Status.FAILED, Status.MISSING)),
        "not_applicable_summary": _reasons(row for row in rows if row["status"] == Status.NOT_APPLICABLE),
    }
    for name, value in files.items():
        write_json(folder / f"{name}.json", value, indent=1)


def _line(case: list[Row]) -> Row:
    first, missing = case[0], all(row["status"] == Status.MISSING for row in case)
    return {
        **{key: first[key] for key in ("sample_id", "suite", "prediction_path", *STRATA)},
        "path": first["input_path"],
        "input_fingerprint": first["sha256"],
        "error": MISSING_PREDICTION if missing else None,
        "metrics": {} if missing else {row["metric"]: _metric(row) for row in case},
    }


def _metric(row: Row) -> Row:
    eligibility = "official" if row["official"] else "diagnostic"
    return {
        "raw": row["raw"],
        "normalized": row["normalized"],
        "backend": "worldatlas",
        "details": {**json.loads(row["details"]), "implementation_revision": row["fingerprint"]},
        "protocol_name": row["protocol"],
        "eligibility_status": row["status"] if row["status"] == Status.NOT_APPLICABLE else eligibility,
        "error": row["reason"] and f"{row['reason']}: {row['message']}",
    }


def _means_by(stratum: str, rows: Iterable[Row]) -> Mapping[str, Any]:
    scores: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for row in rows:
        if row[stratum] and row["normalized"] is not None:
            scores[row[stratum], row["suite"], row["metric"]].append(row["normalized"])
    means: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    for (value, suite, metric), values in scores.items():
        means[value][suite][metric] = round(fmean(values), DECIMALS)
    return means


def _reasons(rows: Iterable[Row]) -> Mapping[str, Any]:
    summary: dict[str, Any] = defaultdict(
        lambda: defaultdict(lambda: {"count": 0, "reasons": defaultdict(list)})
    )
    for row in rows:
        entry = summary[row["suite"]][row["metric"]]
        entry["count"] += 1
        entry["reasons"][row["reason"]].append(row["sample_id"])
    return summary

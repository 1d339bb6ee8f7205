"""Writes one model's scores as upstream's report files."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

import duckdb

from metric_impl.errors import Status
from metric_impl.files import replacing, write_json
from worldatlas_assets.exchange.spreadsheet import write_csv
from worldatlas_assets.store.rows import STRATA

PER_SAMPLE = "per_sample_scores.jsonl"
MISSING_PREDICTION = "missing prediction"
DECIMALS = 4
NAMED_SAMPLES = 5

Row = dict[str, Any]
Summary = dict[str, dict[str, Any]]
"""By suite, then by metric or dimension."""

ROWS = """
    SELECT scores.*, cases.* EXCLUDE (revision, suite, sample_id), videos.path AS prediction_path,
        sha256, definition, dimension, in_overall, reference
    FROM (FROM score_history WHERE revision = $revision AND model = $model) AS scores
    JOIN metrics USING (revision, metric)
    JOIN cells USING (revision, model, suite, metric)
    LEFT JOIN (FROM case_history WHERE revision = $revision) AS cases USING (suite, sample_id)
    LEFT JOIN (FROM video_history WHERE revision = $revision AND model = $model) AS videos
        ON (videos.suite, videos.sample_id) = (scores.suite, scores.sample_id)
        AND videos.seed IS NOT DISTINCT FROM scores.seed
    ORDER BY scores.suite, scores.sample_id, scores.seed, metric"""


def write_report(connection: duckdb.DuckDBPyConnection, revision: str, model: str, folder: Path) -> None:
    rows = connection.sql(ROWS, params={"revision": revision, "model": model}).to_arrow_table().to_pylist()
    with replacing(folder / PER_SAMPLE) as temporary, temporary.open("w", encoding="utf-8") as file:
        for _, video in groupby(rows, lambda row: (row["suite"], row["sample_id"], row["seed"])):
            file.write(json.dumps(_line(list(video))) + "\n")

    scored, failed, not_applicable = (
        [row for row in rows if row["status"] == status]
        for status in (Status.SCORED, Status.FAILED, Status.NOT_APPLICABLE)
    )
    scored = [row for row in scored if row["seeds"] or row["reference"]]
    means = _summary(scored, _rounded_mean)
    columns = {f"{suite}__{name}": mean for suite in means for name, mean in means[suite].items()}
    with (
        replacing(folder / "leaderboard.csv") as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        write_csv(file, ["model_name", *sorted(columns)], [[model, *map(columns.get, sorted(columns))]])
    files = {
        "per_metric_summary": means,
        "per_dimension_summary": _summary(
            (row for row in scored if row["in_overall"]), _rounded_mean, "dimension"
        ),
        "domain_breakdown": {
            stratum: {
                value: _summary(within, _rounded_mean)
                for value, within in _by(stratum, scored).items()
                if value
            }
            for stratum in STRATA
        },
    }
    gaps = {
        "metric_failures": _summary(failed, _failures),
        "not_applicable_summary": _summary(not_applicable, _not_applicable),
    }
    for name, value in (files | {name: value for name, value in gaps.items() if value}).items():
        write_json(folder / f"{name}.json", value, indent=1)


def _line(video: list[Row]) -> Row:
    first, missing = video[0], all(row["status"] == Status.MISSING for row in video)
    return {
        **{key: first[key] for key in ("sample_id", "suite", "prediction_path", *STRATA)},
        **({} if first["seed"] is None else {"seed": first["seed"]}),
        **({} if first["seed"] is None and first["seeds"] == 1 else {"seeds": first["seeds"]}),
        **({"reference": True} if first["reference"] else {}),
        "path": first["input_path"],
        "input_fingerprint": first["sha256"],
        "error": MISSING_PREDICTION if missing else None,
        "metrics": {} if missing else {row["metric"]: _metric(row) for row in video},
    }


def _metric(row: Row) -> Row:
    return {
        "raw": row["raw"],
        "normalized": row["normalized"],
        "backend": "worldatlas",
        "details": {**json.loads(row["details"]), "implementation_revision": row["fingerprint"]},
        "protocol_name": row["definition"],
        "eligibility_status": _eligibility(row),
        "error": _error(row),
        **({"flags": row["flags"]} if row["flags"] else {}),
    }


def _eligibility(row: Row) -> str:
    if row["status"] == Status.NOT_APPLICABLE:
        return Status.NOT_APPLICABLE
    return "official" if row["official"] else "diagnostic"


def _error(row: Row) -> str | None:
    return f"{row['reason']}: {row['message']}" if row["reason"] else None


def _by(key: str, rows: Iterable[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return groups


def _summary(rows: Iterable[Row], describe: Callable[[list[Row]], Any], key: str = "metric") -> Summary:
    return {
        suite: {name: describe(group) for name, group in sorted(_by(key, within).items())}
        for suite, within in _by("suite", rows).items()
    }


def _rounded_mean(rows: list[Row]) -> float:
    """Of seeds, then of cases, then of whichever metrics have scores, as upstream takes a dimension's."""
    metrics = (_by("sample_id", metric).values() for metric in _by("metric", rows).values())
    means = (fmean(fmean(row["normalized"] for row in case) for case in cases) for cases in metrics)
    return round(fmean(means), DECIMALS)


def _failures(rows: list[Row]) -> Row:
    return {
        "failed_samples": len(rows),
        "eligibility_statuses": sorted(set(map(_eligibility, rows))),
        "sample_ids": _first_samples(rows),
        "errors": _messages(rows),
    }


def _not_applicable(rows: list[Row]) -> Row:
    return {"samples": len(rows), "sample_ids": _first_samples(rows), "reasons": _messages(rows)}


def _first_samples(rows: list[Row]) -> list[str]:
    return list(_by("sample_id", rows))[:NAMED_SAMPLES]


def _messages(rows: list[Row]) -> list[Row]:
    return [{"message": text, "count": count} for text, count in Counter(map(_error, rows)).most_common()]

"""Invariants, each naming the cases that break it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from metric_impl.metrics.base import Metric
from worldatlas_assets.orchestration.partitions import MODEL_BY_SUITE
from worldatlas_assets.results.database import read_results
from worldatlas_assets.results.rankings import MIN_COVERAGE

MAX_NAMED = 500
ONE_FINGERPRINT = "one_fingerprint_per_aggregate"


def table(rows: Sequence[dict[str, Any]]) -> dg.MetadataValue[Any]:
    """A table, not Markdown, so that users' names stay text."""
    if not rows:
        return dg.MetadataValue.text("none")
    columns = [dg.TableColumn(name) for name in rows[0]]
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows[:MAX_NAMED]], dg.TableSchema(columns))


def raw_specs(asset: dg.AssetKey) -> list[dg.AssetCheckSpec]:
    descriptions = {
        "coverage": f"At least {MIN_COVERAGE:.0%} of the cases to which the metric applies are scored.",
        "value_range": "Every raw value is one that the metric can take.",
    }
    return [
        dg.AssetCheckSpec(name, asset=asset, description=description, partitions_def=MODEL_BY_SUITE)
        for name, description in descriptions.items()
    ]


def raw_results(metric: Metric, rows: list[dict[str, Any]]) -> Iterator[dg.AssetCheckResult]:
    applicable = [row for row in rows if row["status"] != "not_applicable"]
    uncovered = [row for row in applicable if row["status"] != "scored"]
    coverage = (len(applicable) - len(uncovered)) / len(applicable) if applicable else None
    yield dg.AssetCheckResult(
        check_name="coverage",
        passed=coverage is None or coverage >= MIN_COVERAGE,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"coverage": coverage, "offending_cases": table(uncovered)},
    )
    low, high = metric.bounds
    outside = [row for row in rows if row["raw"] is not None and not low <= row["raw"] <= high]
    yield dg.AssetCheckResult(
        check_name="value_range", passed=not outside, metadata={"offending_cases": table(outside)}
    )


def one_fingerprint(root: Path) -> dg.AssetCheckResult:
    with read_results(root) as connection:
        offenders = connection.sql(
            """SELECT model, suite, metric, sample_id, scores.fingerprint
               FROM (FROM metrics JOIN protocols USING (revision) WHERE is_current) expected
               JOIN scores USING (metric)
               WHERE scores.fingerprint IS DISTINCT FROM expected.fingerprint ORDER BY ALL LIMIT ?""",
            params=[MAX_NAMED],
        ).to_arrow_table()
    return dg.AssetCheckResult(
        check_name=ONE_FINGERPRINT,
        passed=not offenders,
        metadata={"offending_cases": table(offenders.to_pylist())},
    )

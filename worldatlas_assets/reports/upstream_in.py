"""Reads upstream's per-sample reports as a revision of their own, normalised again from the raw values."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from metric_impl.errors import SettingsError, Status, explain
from metric_impl.files import fingerprint
from metric_impl.metrics import ALIASES, METRICS
from metric_impl.protocol import load_protocol
from metric_impl.scoring import RawScore
from worldatlas_assets.catalog.manifest import Strata
from worldatlas_assets.catalog.records import Record, read_records
from worldatlas_assets.planner import Planner
from worldatlas_assets.reports.upstream_out import MISSING_PREDICTION
from worldatlas_assets.store import rows, tables
from worldatlas_assets.store.parts import Cell
from worldatlas_assets.store.revisions import Revision, RevisionCell, RevisionMetric

OFFICIAL = load_protocol()

Origins = dict[tuple[str, str], dict[str, str]]
"""By suite and metric: each implementation that made its values, and the first place where it did."""


class Reported(Record):
    raw: Annotated[float, Field(allow_inf_nan=True)] | None = None
    details: dict[str, Any] | None = None
    eligibility_status: str | None = None
    error: str | None = None


class Line(Strata):
    metrics: dict[str, Any]
    error: str | None = None


def import_revision(planner: Planner, name: str, reports: Mapping[str, Path]) -> Revision:
    """Adds models to the imported revision `name`, replacing any of the same name."""
    revision = next((r for r in planner.revisions.all() if r.revision == name), None) or Revision(
        revision=name,
        protocol=name,
        imported=True,
        unofficial_because="These scores are imported; their weights and parameters cannot be checked.",
        first_published_at=tables.now(),
        last_published_at=tables.now(),
        parameters={key: value for key, value in OFFICIAL.parameters().items() if ".calibration." in key},
        weights={},
        metrics={},
        cells=[],
    )
    if not revision.imported:
        raise SettingsError(f"{name} names scores of this workspace. Choose another --name.")
    revision.cells = [cell for cell in revision.cells if cell.model not in reports]
    origins: Origins = defaultdict(dict)
    for cell in revision.cells:
        if origin := revision.metrics[cell.metric].deciders.get(cell.suite):
            origins[cell.suite, cell.metric][origin] = f"{cell.model}, imported earlier"
    cases = {(case["suite"], case["sample_id"]): case for case in revision.cases}
    for model, path in reports.items():
        lines = _read_lines(path)
        cases |= {
            (line.suite, line.sample_id): line.model_dump(include={*Strata.model_fields})
            for line in lines.values()
        }
        for (suite, metric), scores in _cells(path, lines, origins).items():
            entry = OFFICIAL.metrics[metric]
            identity = fingerprint(name, metric, entry.calibration.model_dump())
            blank = RevisionMetric(
                dimension=entry.dimension, fingerprint=identity, official=False, deciders={}
            )
            revision.metrics.setdefault(metric, blank).deciders[suite] = next(
                iter(origins[suite, metric]), None
            )
            part = planner.parts.put(
                rows.calibrate(rows.raw_table(scores.items()), entry.calibration, identity)
            )
            revision.cells.append(RevisionCell(**Cell(model, suite, metric)._asdict(), cases=0, part=part))
    revision.cases = list(cases.values())
    for cell in revision.cells:
        reported = {sample_id for suite, sample_id in cases if suite == cell.suite}
        listed = {case.sample_id for case in planner.catalog.suites.get(cell.suite, [])}
        # A report may hold successful generations only; the manifest, if it is theirs, knows the rest.
        cell.cases = len(listed if reported <= listed else reported)
    planner.revisions.save(revision)
    return revision


def _read_lines(path: Path) -> dict[int, Line]:
    lines = dict(read_records(path, Line))
    seen: dict[tuple[str, str], int] = {}
    for number, line in lines.items():
        if (first := seen.setdefault((line.suite, line.sample_id), number)) != number:
            raise SettingsError(
                f"{path}, line {number}: {line.sample_id!r} is on line {first} too. Keep one."
            )
    return lines


def _cells(
    path: Path, lines: Mapping[int, Line], origins: Origins
) -> dict[tuple[str, str], dict[str, RawScore]]:
    found: dict[tuple[str, str], dict[int, Reported]] = defaultdict(dict)
    for number, line in lines.items():
        for written, values in line.metrics.items():
            if (metric := ALIASES.get(written, written)) in OFFICIAL.metrics:
                try:
                    found[line.suite, metric][number] = Reported.model_validate(values)
                except ValidationError as error:
                    raise SettingsError(f"{path}, line {number}, {written}: {explain(error)}") from error
    if not found:
        raise SettingsError(f"{path} has none of the metrics {', '.join(OFFICIAL.metrics)}.")
    cells: dict[tuple[str, str], dict[str, RawScore]] = {}
    for (suite, metric), reported in found.items():
        # Upstream averages diagnostic values apart, so they count only where there are no others.
        only_diagnostic = all(
            r.eligibility_status == "diagnostic" for r in reported.values() if r.raw is not None
        )
        scores = cells[suite, metric] = {}
        for number, line in lines.items():
            if line.suite != suite:
                continue
            score = scores[line.sample_id] = _score(metric, line, reported.get(number), only_diagnostic)
            if score.raw is not None:
                origin = f"{score.details.get('implementation_revision')}{' (diagnostic)' * only_diagnostic}"
                origins[suite, metric].setdefault(origin, f"{path}, line {number}")
        if len(origins[suite, metric]) > 1:
            mixed = " and ".join(f"{origin} ({place})" for origin, place in origins[suite, metric].items())
            raise SettingsError(
                f"{metric} in {suite} mixes implementations: {mixed}. Import each under its own --name."
            )
    return cells


def _score(metric: str, line: Line, reported: Reported | None, only_diagnostic: bool) -> RawScore:
    if reported is None:
        if line.error == MISSING_PREDICTION:
            return RawScore(Status.MISSING, "no_video", "The report has no prediction for this case.")
        return RawScore(
            Status.FAILED, "upstream_error", line.error or f"The report has no {metric} for this case."
        )
    details = json.loads(json.dumps(reported.details or {}), parse_constant=lambda non_finite: None)
    details.pop("video", None)  # Ours by name, and not to be trusted in a foreign file.
    if reported.eligibility_status == Status.NOT_APPLICABLE:
        return RawScore(Status.NOT_APPLICABLE, "upstream_not_applicable", reported.error or "Not applicable.")
    if reported.error or reported.raw is None:
        return RawScore(Status.FAILED, "upstream_error", reported.error or "The report has no raw value.")
    low, high = METRICS[metric].bounds
    if not (math.isfinite(reported.raw) and low <= reported.raw <= high):
        return RawScore(Status.FAILED, "upstream_error", f"{metric} cannot be {reported.raw}.")
    if reported.eligibility_status == "diagnostic" and not only_diagnostic:
        return RawScore(
            Status.NOT_APPLICABLE, "diagnostic", "A diagnostic value, which stays out of the mean."
        )
    return RawScore(Status.SCORED, raw=reported.raw, details=details)

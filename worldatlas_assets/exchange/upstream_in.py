"""Reads upstream's per-sample reports as a revision of their own, normalised again from the raw values."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from metric_impl.errors import SettingsError, Status, explain, unknown
from metric_impl.files import fingerprint
from metric_impl.measuring import RawScore
from metric_impl.protocol import load_protocol
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.manifest import Strata
from worldatlas_assets.catalog.records import Record, read_records
from worldatlas_assets.exchange.upstream_out import MISSING_PREDICTION
from worldatlas_assets.publishing.building import publishing
from worldatlas_assets.store import rows
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.revisions import Revision, RevisionCell, RevisionMetric, RevisionStore, now
from worldatlas_assets.store.rows import ScoreRow
from worldatlas_assets.workspace.settings import Workspace

OFFICIAL = load_protocol(overrides={"boards": ["fair"]})

Origins = dict[tuple[str, str], dict[str, str]]
"""By suite and metric: each implementation that made its values, and the first place where it did."""


class Reported(Record):
    raw: Annotated[float, Field(allow_inf_nan=True)] | None = None
    details: dict[str, Any] | None = None
    eligibility_status: str | None = None
    error: str | None = None
    flags: list[str] | None = None


class Line(Strata):
    metrics: dict[str, Any]
    seed: str | None = None
    seeds: Annotated[int, Field(ge=0, le=2**16)] | None = None
    """How many the case owes."""
    reference: bool = False
    error: str | None = None


def import_revision(
    workspace: Workspace, store: RevisionStore, name: str, reports: Mapping[str, Path]
) -> None:
    """Adds models to the imported revision `name`, replacing any of the same name."""
    parts = PartStore(workspace.root)
    revision = next((r for r in store.all() if r.revision == name), None) or Revision(
        revision=name,
        protocol=name,
        imported=True,
        unofficial_because="These scores are imported; their weights and parameters cannot be checked.",
        parameters={key: value for key, value in OFFICIAL.parameters().items() if ".calibration." in key},
        weights={},
        metrics={},
        cells=[],
        cases="",
    )
    if not revision.imported:
        raise SettingsError(f"{name} names scores of this workspace. Choose another --name.")
    revision.cells = [cell for cell in revision.cells if cell.model not in reports]
    origins: Origins = defaultdict(dict)
    for cell in revision.cells:
        if origin := revision.metrics[cell.metric].deciders.get(cell.suite):
            origins[cell.suite, cell.metric][origin] = f"{cell.model}, imported earlier"
    strata: list[Line] = []
    for model, path in reports.items():
        lines = _read_lines(path)
        strata += lines.values()
        reference = {model} if any(line.reference for line in lines.values()) else set()
        revision.references = sorted(set(revision.references) - {model} | reference)
        for (suite, metric), scores in _cells(path, lines, origins).items():
            entry = OFFICIAL.metrics[metric]
            identity = fingerprint(name, metric, entry.calibration.model_dump())
            blank = RevisionMetric.of(
                OFFICIAL.registry.metrics[metric],
                **dict(entry),
                fingerprint=identity,
                official=False,
                deciders={},
            )
            origin = next(iter(origins[suite, metric]), None)
            revision.metrics.setdefault(metric, blank).deciders[suite] = origin
            part = parts.put(rows.score_table(scores))
            revision.cells.append(RevisionCell(model=model, suite=suite, metric=metric, cases=0, part=part))
    alone = revision.metrics.keys().isdisjoint(OFFICIAL.headline)
    for metric, described in revision.metrics.items():
        described.in_overall = alone or metric in OFFICIAL.headline
    settle_cases(workspace, revision, strata)
    revision.last_published_at = now()
    store.save(revision)


def settle_cases(workspace: Workspace, revision: Revision, new: Sequence[Line]) -> None:
    """Gives an import the cases that its models report now, and none that only a replaced report had."""
    parts, seeds = PartStore(workspace.root), defaultdict[str, dict[str, int]](dict)
    for cell in revision.cells:
        if cell.part and parts.intact(cell.part):
            counts = Counter(parts.read(cell.part, ["sample_id"])[0].to_pylist())
            owed, scale = seeds[cell.suite], cell.model not in revision.references
            owed.update({case: max(owed.get(case, 0), scale * count) for case, count in counts.items()})
    listed = Catalog(workspace).all_cases if workspace.settings.manifest else []
    earlier = parts.read(revision.cases).to_pylist() if parts.intact(revision.cases) else []
    strata = defaultdict[tuple[str, str], dict[str, Any]](dict)
    for row in (*earlier, *(case.model_dump(include={*Strata.model_fields}) for case in (*listed, *new))):
        strata[row["suite"], row["sample_id"]] |= {
            key: value for key, value in row.items() if value is not None
        }
    declared = {(line.suite, line.sample_id): line.seeds for line in new if line.seeds}
    for suite, owed in seeds.items():
        for case, count in owed.items():
            # A surplus seed that an earlier report did not owe is not owed now.
            before = strata[suite, case].get("seeds", 0)
            owed[case] = count and declared.get((suite, case), min(count, before) if before > 1 else count)
        # A report may hold successful generations only; the manifest, if it is theirs, knows the rest.
        if owed.keys() <= (ids := {case.sample_id for case in listed if case.suite == suite}):
            owed.update(dict.fromkeys(ids - owed.keys(), 1))
    cases = (
        strata[suite, case] | {"suite": suite, "sample_id": case, "seeds": count}
        for suite, counts in sorted(seeds.items())
        for case, count in sorted(counts.items())
    )
    revision.cases = parts.put(rows.case_table(cases))
    for cell in revision.cells:
        cell.cases = len(seeds[cell.suite])


def retire_imported_model(root: Path, model: str, name: str) -> str:
    with publishing(root) as store:
        imports = {revision.revision: revision for revision in store.all() if revision.imported}
        if (revision := imports.get(name)) is None:
            raise unknown("import", name, imports)
        if model not in (models := {cell.model for cell in revision.cells}):
            raise unknown(f"model of {name}:", model, models)
        revision.cells = [cell for cell in revision.cells if cell.model != model]
        settle_cases(Workspace.open(root), revision, [])
        store.save(revision)
    return f"Retired {model} from {name}."


def _read_lines(path: Path) -> dict[int, Line]:
    lines = dict(read_records(path, Line))
    seen: dict[tuple[str, str, str | None], int] = {}
    for number, line in lines.items():
        if (first := seen.setdefault((line.suite, line.sample_id, line.seed), number)) != number:
            raise SettingsError(
                f"{path}, line {number}: {line.sample_id!r} is on line {first} too. Keep one."
            )
    return lines


def _cells(path: Path, lines: Mapping[int, Line], origins: Origins) -> dict[tuple[str, str], list[ScoreRow]]:
    found: dict[tuple[str, str], dict[int, Reported]] = defaultdict(dict)
    for number, line in lines.items():
        for written, values in line.metrics.items():
            if (metric := OFFICIAL.registry.aliases.get(written, written)) in OFFICIAL.metrics:
                try:
                    found[line.suite, metric][number] = Reported.model_validate(values)
                except ValidationError as error:
                    raise SettingsError(f"{path}, line {number}, {written}: {explain(error)}") from error
    if not found:
        raise SettingsError(f"{path} has none of the metrics {', '.join(OFFICIAL.metrics)}.")
    cells: dict[tuple[str, str], list[ScoreRow]] = {}
    for (suite, metric), reported in found.items():
        # Upstream averages diagnostic values apart, so they count only where there are no others.
        only_diagnostic = all(
            r.eligibility_status == "diagnostic" for r in reported.values() if r.raw is not None
        )
        scores = cells[suite, metric] = []
        for number, line in lines.items():
            if line.suite != suite:
                continue
            score = _score(metric, line, reported.get(number), only_diagnostic)
            scores.append((line.sample_id, line.seed, score))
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
        return _unscored(
            Status.NOT_APPLICABLE, "upstream_not_applicable", reported.error or "Not applicable."
        )
    if reported.error or reported.raw is None:
        return _unscored(Status.FAILED, "upstream_error", reported.error or "The report has no raw value.")
    low, high = OFFICIAL.registry.metrics[metric].bounds
    if not (math.isfinite(reported.raw) and low <= reported.raw <= high):
        return RawScore(Status.FAILED, "upstream_error", f"{metric} cannot be {reported.raw}.")
    if reported.eligibility_status == "diagnostic" and not only_diagnostic:
        return RawScore(
            Status.NOT_APPLICABLE, "diagnostic", "A diagnostic value, which stays out of the mean."
        )
    return RawScore(Status.SCORED, raw=reported.raw, details=details, flags=reported.flags)


def _unscored(status: Status, reason: str, error: str) -> RawScore:
    """Keeps the reasons that our exports write, and the one of upstream's that costs a model nothing."""
    if status == Status.NOT_APPLICABLE and re.search("manual.*delet|delet.*manual", error, re.IGNORECASE):
        return RawScore(status, "masks_manually_deleted", error.removeprefix("masks_manually_deleted: "))
    ours = re.fullmatch(r"([a-z]+(?:_[a-z]+)+): (.+)", error, re.DOTALL)
    return RawScore(status, ours[1], ours[2]) if ours else RawScore(status, reason, error)

"""Reads upstream's per-sample reports as a revision of their own, normalised again from the raw values."""

import json
import math
import re
from collections import ChainMap, Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from metric_impl.errors import SettingsError, Status, explain, require_known
from metric_impl.files import fingerprint
from metric_impl.measuring import RawScore
from metric_impl.protocol import load_protocol
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.manifest import Case, Strata, read_manifest
from worldatlas_assets.catalog.records import MAX_RECORDS, Record, read_records
from worldatlas_assets.exchange.upstream_out import MISSING_PREDICTION
from worldatlas_assets.publishing.building import publishing
from worldatlas_assets.starting import usual_count
from worldatlas_assets.store import rows
from worldatlas_assets.store.counting import counted
from worldatlas_assets.store.imports import ERROR, NOT_APPLICABLE, excuses, hold_to_list, unreported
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
    workspace: Workspace, store: RevisionStore, name: str, reports: Mapping[str, Path], manifest: Path | None
) -> Revision:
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
    in_overall = [metric for metric, described in revision.metrics.items() if described.in_overall]
    read: dict[str, list[Line]] = {}
    for model, path in reports.items():
        lines = _read_lines(path)
        read[model] = list(lines.values())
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
    own_metrics_only = set(in_overall or revision.metrics).isdisjoint(OFFICIAL.headline)
    for metric, described in revision.metrics.items():
        described.in_overall = own_metrics_only or metric in OFFICIAL.headline
    listed = read_manifest(manifest, {}) if manifest else Catalog(workspace).all_cases
    revision.cases = _list_cases(parts, revision, read, listed, named=bool(manifest))
    hold_to_list(parts, revision)
    # A metric that only a newcomer has does not count.
    before = {
        suite: dict.fromkeys(revision.metrics, False) | settled for suite, settled in revision.counted.items()
    }
    revision.counted = counted(parts, revision, before)
    revision.last_published_at = now()
    store.save(revision)
    return revision


def _list_cases(
    parts: PartStore,
    revision: Revision,
    reports: Mapping[str, Sequence[Line]],
    manifest: Sequence[Case],
    named: bool,
) -> str:
    """A suite's list is made once, and again only from a manifest that was `named` for that."""
    cases = defaultdict[str, dict[str, dict[str, Any]]](dict)
    for case in parts.read(revision.cases).to_pylist() if parts.intact(revision.cases) else ():
        cases[case["suite"]][case["sample_id"]] = {
            key: value for key, value in case.items() if value is not None
        }
    for suite in (suites := sorted({cell.suite for cell in revision.cells})):
        lines = {model: [line for line in every if line.suite == suite] for model, every in reports.items()}
        reported = {line.sample_id: line for every in lines.values() for line in every}
        given = {case.sample_id: case for case in manifest if case.suite == suite}
        owed = {name for name, case in cases[suite].items() if case["seeds"]}
        others = any(cell.suite == suite and cell.model not in reports for cell in revision.cells)
        # A list that no report shares a case with was made from the wrong file.
        if (named and given) or not (owed and (others or owed & reported.keys())):
            ranked = [
                _counts(each) for model, each in lines.items() if each and model not in revision.references
            ]
            seeds = {name: usual_count(counts[name] for counts in ranked) for name in reported}
            theirs = sum(1 if name in given else -1 for name in seeds if seeds[name]) >= 0
            seeds = (
                {name: case.seeds for name, case in given.items()} if given and (named or theirs) else seeds
            )
            if sum(seeds.values()) > MAX_RECORDS:
                raise SettingsError(f"The reports ask for over {MAX_RECORDS:,} videos a model, the limit.")
            kept, excused = cases[suite] if others else {}, excuses(parts, revision, suite)
            cases[suite] = {
                name: kept.get(name, {}) | {"seeds": seeds.get(name, 0), "excused": excused.get(name)}
                for name in {*kept, *seeds}
            }
            revision.counted.pop(suite, None)
        for name in {*cases[suite], *reported}:
            records = filter(None, (reported.get(name), given.get(name)))
            strata = (each.model_dump(include={*Strata.model_fields}, exclude_none=True) for each in records)
            cases[suite][name] = dict(ChainMap(cases[suite].get(name, {}), *strata, {"seeds": 0}))
    return parts.put(rows.case_table(case for suite in suites for _, case in sorted(cases[suite].items())))


def _counts(lines: Sequence[Line]) -> Counter[str]:
    counts = Counter(line.sample_id for line in lines)
    return Counter({**counts, **{line.sample_id: line.seeds for line in lines if line.seeds is not None}})


def retire_imported_model(root: Path, model: str, name: str) -> str:
    with publishing(root) as store:
        imports = {revision.revision: revision for revision in store.all() if revision.imported}
        require_known("import", [name], imports)
        revision = imports[name]
        require_known(f"model of {name}:", [model], {cell.model for cell in revision.cells})
        revision.cells = [cell for cell in revision.cells if cell.model != model]
        revision.counted = counted(PartStore(root), revision, {})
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
        return RawScore(Status.FAILED, ERROR, line.error) if line.error else unreported(metric)
    details = json.loads(json.dumps(reported.details or {}), parse_constant=lambda non_finite: None)
    details.pop("video", None)  # Ours by name, and not to be trusted in a foreign file.
    if reported.eligibility_status == Status.NOT_APPLICABLE:
        return _unscored(Status.NOT_APPLICABLE, NOT_APPLICABLE, reported.error or "Not applicable.")
    if reported.error or reported.raw is None:
        return _unscored(Status.FAILED, ERROR, reported.error or "The report has no raw value.")
    low, high = OFFICIAL.registry.metrics[metric].bounds
    if not (math.isfinite(reported.raw) and low <= reported.raw <= high):
        return RawScore(Status.FAILED, ERROR, f"{metric} cannot be {reported.raw}.")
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

"""Holds the models of an imported revision to its fixed list of cases."""

from collections import defaultdict

import pyarrow as pa

from metric_impl.errors import Status
from metric_impl.measuring import RawScore
from worldatlas_assets.catalog.owing import REASONS_OF_THE_CASE
from worldatlas_assets.store import rows
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.revisions import Revision, RevisionCell

NOT_APPLICABLE, ERROR = "upstream_not_applicable", "upstream_error"


def unreported(metric: str) -> RawScore:
    return RawScore(Status.FAILED, ERROR, f"The report has no {metric} for this case.")


def excuses(parts: PartStore, revision: Revision, suite: str) -> dict[str, list[str]]:
    """By case: the metrics that some report excuses for every model, and that no ranked one has scored."""
    claimed, scored = set(), set()
    for cell in revision.cells:
        if cell.suite == suite and cell.part and parts.intact(cell.part):
            for row in parts.read(cell.part, ["sample_id", "reason", "raw"]).to_pylist():
                if row["reason"] in REASONS_OF_THE_CASE:
                    claimed.add((row["sample_id"], cell.metric))
                elif row["raw"] is not None and cell.model not in revision.references:
                    scored.add((row["sample_id"], cell.metric))
    found = defaultdict(list)
    for case, metric in sorted(claimed - scored):
        found[case].append(metric)
    return found


def hold_to_list(parts: PartStore, revision: Revision) -> None:
    """Gives each model a row for each video and metric that it owes, and no excuse that the list lacks."""
    cases = parts.read(revision.cases).to_pylist()
    for suite in dict.fromkeys(cell.suite for cell in revision.cells):
        listed = {case["sample_id"]: case for case in cases if case["suite"] == suite}
        cells = {(cell.model, cell.metric): cell for cell in revision.cells if cell.suite == suite}
        held = {key: cell.part for key, cell in cells.items() if cell.part and parts.intact(cell.part)}
        for model, other in {model: part for (model, _), part in held.items()}.items():
            owed = {name: case["seeds"] * (model not in revision.references) for name, case in listed.items()}
            for metric in dict.fromkeys(metric for _, metric in cells):
                if (cell := cells.get((model, metric))) is None:
                    cell = RevisionCell(model=model, suite=suite, metric=metric, cases=0, part=other)
                    revision.cells.append(cell)
                    scores = _without(metric, parts.read(other))
                elif (model, metric) in held:
                    scores = parts.read(held[model, metric])
                else:
                    continue
                kept = [row for row in scores.to_pylist() if row["status"] != Status.MISSING]
                for row in (row for row in kept if row["reason"] in REASONS_OF_THE_CASE):
                    if metric not in (listed[row["sample_id"]]["excused"] or ()):
                        row["reason"] = NOT_APPLICABLE
                cell.part = parts.put(rows.with_missing(pa.Table.from_pylist(kept, rows.SCORES), owed))
                cell.cases = len(listed)


def _without(metric: str, scores: pa.Table) -> pa.Table:
    present = (row for row in scores.to_pylist() if row["status"] != Status.MISSING)
    return rows.score_table((row["sample_id"], row["seed"], unreported(metric)) for row in present)

"""Higher/lower pairs: the widest gaps between two models whose videos start from the case's own input."""

import hashlib
import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from metric_impl.evidence import Evidence, Facts
from metric_impl.passes.pairs import FIRST_FRAME, VISIBLE_MOTION
from worldatlas_assets.catalog import Entry, Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.execution.jobs import job_for, keep, stored
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.store.revisions import RevisionCell, RevisionMetric
from worldatlas_assets.store.rows import STRATA
from worldatlas_assets.workspace.layout import portable

PAIRS_PER_METRIC = 5
# Bounds the time spent on a suite whose videos match no input.
MAX_REJECTIONS = 200

Pair = dict[str, Any]
Ranked = Sequence[tuple[float, str]]


def widest_gaps(
    cases: Mapping[str, Ranked], eligible: Callable[[str, str], bool]
) -> Iterator[tuple[str, str, str]]:
    """Each case with its highest and lowest eligible model, widest gap first.

    `cases` holds (score, model) in ascending order. `eligible(case, model)` is costly, so it is
    asked only about the ends of the gap that currently leads.
    """
    heap = [(ranked[0][0] - ranked[-1][0], case, 0, len(ranked) - 1) for case, ranked in cases.items()]
    heapq.heapify(heap)
    rejections = 0
    while heap and heap[0][0] < 0 and rejections < MAX_REJECTIONS:
        _, case, low, high = heapq.heappop(heap)
        ranked = cases[case]
        if not eligible(case, ranked[high][1]):
            high -= 1
        elif not eligible(case, ranked[low][1]):
            low += 1
        else:
            yield case, ranked[high][1], ranked[low][1]
            continue
        rejections += 1
        heapq.heappush(heap, (ranked[low][0] - ranked[high][0], case, low, high))


def choose(
    planner: Planner, cells: Sequence[RevisionCell], metrics: Mapping[str, RevisionMetric]
) -> list[Pair]:
    groups: dict[tuple[str, str], dict[str, str]] = {}
    for cell in cells:
        if cell.part and planner.catalog.settings(cell.model).starts_from != "text":
            groups.setdefault((cell.suite, cell.metric), {})[cell.model] = cell.part
    return [
        pair | {"official": metrics[metric].official}
        for (suite, metric), parts in sorted(groups.items())
        for pair in _Chooser(planner, suite, metric, parts).pairs()
    ]


def _median_seeds(ids: Sequence[str], raws: Sequence[float]) -> dict[str, int]:
    """Each case's median row that has a value, so that no model is shown by its best or worst luck."""
    seeds: dict[str, list[int]] = {}
    for row in sorted((row for row, raw in enumerate(raws) if raw is not None), key=raws.__getitem__):
        seeds.setdefault(ids[row], []).append(row)
    return {case: rows[(len(rows) - 1) // 2] for case, rows in seeds.items()}


class _Chooser:
    def __init__(self, planner: Planner, suite: str, metric: str, parts: Mapping[str, str]) -> None:
        self.planner, self.suite, self.metric = planner, suite, metric
        self.normalize = planner.protocol.metrics[metric].calibration.normalize
        self.cases = [
            case.sample_id for case in planner.catalog.suites[suite] if planner.catalog.input_sha256(case)
        ]
        self.raws: dict[str, list[float]] = {}
        self.rows: dict[str, dict[str, int]] = {}
        """By model and case: which of the partition's entries stands for it."""
        for model, part in parts.items() if self.cases else ():
            ids, self.raws[model] = planner.parts.read(part, ["sample_id", "raw"]).to_pydict().values()
            self.rows[model] = _median_seeds(ids, self.raws[model])

    def pairs(self) -> Iterator[Pair]:
        cases = {
            case: ranked
            for case in self.cases
            if (
                ranked := sorted(
                    (self.normalize(self.raws[m][rows[case]]), m)
                    for m, rows in self.rows.items()
                    if case in rows
                )
            )
        }
        gaps = widest_gaps(cases, lambda case, model: self._verification(case, model)["verified"])
        for position, (sample_id, high, low) in zip(range(1, PAIRS_PER_METRIC + 1), gaps, strict=False):
            yield self._describe(position, sample_id, high, low)

    def _entry(self, case: str, model: str) -> Entry:
        return self.planner.catalog.entries(Partition(model, self.suite))[self.rows[model][case]]

    def _verification(self, case: str, model: str) -> dict[str, Any]:
        entry = self._entry(case, model)
        facts = self._facts(entry, FIRST_FRAME.name)
        if facts["verified"] and self.planner.registry.metrics[self.metric].pairs_must_move:
            facts |= self._facts(entry, VISIBLE_MOTION.name)
        return facts

    def _facts(self, entry: Entry, stage: str) -> dict[str, Any]:
        if (outcome := stored(self.planner, entry, stage, retry=True)) is None:
            from metric_impl.engine import run_job

            # Here and not on a worker: it needs no device, and this video has been decoded safely before.
            outcome = keep(self.planner, entry, run_job(job_for(self.planner, entry, [stage])))[stage]
        if not isinstance(outcome, Evidence):
            return {"verified": False}
        return {name: value for name, value in outcome.facts.items() if name not in Facts.__annotations__}

    def _describe(self, position: int, sample_id: str, high: str, low: str) -> Pair:
        case = self._entry(sample_id, high).case
        prompt = case.shown_prompt
        sides = {"high": self._side(sample_id, high), "low": self._side(sample_id, low)}
        return {
            "suite": self.suite,
            "metric": self.metric,
            "position": position,
            **case.model_dump(include={"sample_id", *STRATA}),
            "gap": sides["high"]["normalized"] - sides["low"]["normalized"],
            "prompt": prompt,
            "prompt_source": case.prompt_source,
            "prompt_sha256": prompt and hashlib.sha256(prompt.encode()).hexdigest(),
            "source_path": portable(str(case.input_path), self.planner.root),
            "source_sha256": self.planner.catalog.input_sha256(case),
            **sides,
        }

    def _side(self, case: str, model: str) -> dict[str, Any]:
        entry, raw = self._entry(case, model), self.raws[model][self.rows[model][case]]
        assert isinstance(entry.video, Prediction)
        return {
            "model": model,
            "seed": entry.seed,
            "raw": raw,
            "normalized": self.normalize(raw),
            "prediction_path": portable(entry.video.path, self.planner.root),
            "prediction_sha256": entry.video.sha256,
            "verification": self._verification(case, model),
        }

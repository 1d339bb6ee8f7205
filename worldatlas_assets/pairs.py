"""Higher/lower pairs: the widest gaps between two models whose videos start from the case's own input."""

import hashlib
import heapq
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from metric_impl.errors import Unscored
from metric_impl.evidence.record import Evidence, Facts
from metric_impl.files import fingerprint, write_json
from metric_impl.metrics import METRICS
from worldatlas_assets.catalog import Entry, Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.layout import portable
from worldatlas_assets.planner import Planner
from worldatlas_assets.store.revisions import Revision

AUDIT_FILE = "pairs_manifest.json"
AUDIT_FORMAT = 1
PAIRS_PER_METRIC = 5
# Bounds the time spent on a suite whose videos match no input.
MAX_REJECTIONS = 200
CHECKS_VERSION = 1
CHECK_STAGES = ("first_frame", "visible_motion")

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


def choose(connection: duckdb.DuckDBPyConnection, planner: Planner) -> list[Pair]:
    groups = connection.execute("SELECT DISTINCT suite, metric FROM scores ORDER BY ALL").fetchall()
    return [pair for suite, metric in groups for pair in _Chooser(connection, planner, suite, metric).pairs()]


class _Chooser:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, planner: Planner, suite: str, metric: str
    ) -> None:
        self.connection, self.planner, self.suite, self.metric = connection, planner, suite, metric
        cases = enumerate(planner.catalog.suites[suite])
        self.positions = {
            case.sample_id: index for index, case in cases if planner.catalog.input_sha256(case)
        }

    def pairs(self) -> Iterator[Pair]:
        rows = self.connection.execute(
            """SELECT sample_id, normalized, model FROM scores
               WHERE suite = ? AND metric = ? AND status = 'scored' ORDER BY ALL""",
            [self.suite, self.metric],
        ).fetchall()
        cases: dict[str, list[tuple[float, str]]] = {}
        for sample_id, normalized, model in rows:
            if sample_id in self.positions:
                cases.setdefault(sample_id, []).append((normalized, model))
        gaps = widest_gaps(cases, lambda case, model: self._verification(case, model)["verified"])
        for position, (sample_id, high, low) in zip(range(1, PAIRS_PER_METRIC + 1), gaps, strict=False):
            yield self._describe(position, sample_id, high, low)

    def _entry(self, sample_id: str, model: str) -> Entry:
        return self.planner.catalog.entries(Partition(model, self.suite))[self.positions[sample_id]]

    def _verification(self, sample_id: str, model: str) -> Facts:
        entry = self._entry(sample_id, model)
        facts = self._check("first_frame", entry)
        if facts["verified"] and METRICS[self.metric].pairs_must_move:
            facts |= self._check("visible_motion", entry)
        return facts

    def _check(self, stage: str, entry: Entry) -> Facts:
        assert isinstance(entry.video, Prediction)
        key = check_key(self.planner, entry)
        if isinstance(stored := self.planner.evidence.read(stage, key), Evidence):
            return stored.facts
        from metric_impl.inputs import matching
        from metric_impl.inputs.video import open_video

        try:
            video = open_video(Path(entry.video.path))
            if stage == "first_frame":
                facts = matching.match_first_frame(Path(str(entry.case.input_path)), video)
            else:
                motion = matching.visible_motion(video)
                facts = {"verified": motion >= matching.MIN_VISIBLE_MOTION, "visible_motion": motion}
        except (Unscored, OSError):
            return {"verified": False}
        if not self.planner.catalog.unchanged(entry):
            return {"verified": False}
        self.planner.evidence.write(stage, key, Evidence(facts))
        return facts

    def _describe(self, position: int, sample_id: str, high: str, low: str) -> Pair:
        case = self._entry(sample_id, high).case
        prompt = case.shown_prompt
        sides = {"high": self._side(sample_id, high), "low": self._side(sample_id, low)}
        return {
            "suite": self.suite,
            "metric": self.metric,
            "position": position,
            **case.model_dump(include={"sample_id", "style", "motion_category", "environment", "scene"}),
            "gap": sides["high"]["normalized"] - sides["low"]["normalized"],
            "official": self.planner.recipe.unofficial_because(self.metric) is None,
            "prompt": prompt,
            "prompt_source": case.prompt_source,
            "prompt_sha256": prompt and hashlib.sha256(prompt.encode()).hexdigest(),
            "source_path": portable(str(case.input_path), self.planner.root),
            "source_sha256": self.planner.catalog.input_sha256(case),
            **sides,
        }

    def _side(self, sample_id: str, model: str) -> dict[str, Any]:
        video = self._entry(sample_id, model).video
        assert isinstance(video, Prediction)
        [(raw, normalized)] = self.connection.execute(
            """SELECT raw, normalized FROM scores
               WHERE model = ? AND suite = ? AND metric = ? AND sample_id = ?""",
            [model, self.suite, self.metric, sample_id],
        ).fetchall()
        return {
            "model": model,
            "raw": raw,
            "normalized": normalized,
            "prediction_path": portable(video.path, self.planner.root),
            "prediction_sha256": video.sha256,
            "verification": self._verification(sample_id, model),
        }


def check_key(planner: Planner, entry: Entry) -> str:
    video = entry.video.sha256 if isinstance(entry.video, Prediction) else None
    return fingerprint(CHECKS_VERSION, video, planner.catalog.input_sha256(entry.case))


def table_row(pair: Pair) -> dict[str, Any]:
    sides = ("high", "low")
    return {
        **{key: pair[key] for key in ("suite", "metric", "position", "sample_id", "gap", "official")},
        **{f"{side}_{key}": pair[side][key] for side in sides for key in ("model", "raw", "normalized")},
        "verification": json.dumps({side: pair[side]["verification"] for side in sides}),
    }


def write_audit(root: Path, chosen: list[Pair], revision: Revision) -> None:
    audit = {
        "format": AUDIT_FORMAT,
        "revision": revision.revision,
        "official": revision.unofficial_because is None,
        "unofficial_because": revision.unofficial_because,
        "selection": f"The {PAIRS_PER_METRIC} widest gaps between verified videos, per suite and metric.",
        "examples": chosen,
    }
    write_json(root / AUDIT_FILE, audit, indent=1)

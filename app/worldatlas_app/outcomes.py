"""What became of every video of one case."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from natsort import natsorted

from worldatlas_app import results
from worldatlas_assets.figures import listed
from worldatlas_assets.presentation.markup import words
from worldatlas_assets.presentation.records import EntryKey, Records, Row
from worldatlas_assets.rankings import Board, Grid, Scope
from worldatlas_assets.rankings.boards import case_scores, weighted_mean
from worldatlas_assets.rankings.bootstrap import optional

SCORE = "model, seed, metric, status, reason, raw, normalized, flags"
STALE = """SELECT model, 'stale' AS status, why AS message, list(metric ORDER BY metric) AS metrics
    FROM cells WHERE revision = ? AND suite = ? AND stale GROUP BY ALL ORDER BY ALL"""


@dataclass(frozen=True)
class Outcomes:
    records: Records
    grid: Grid
    board: Board
    sample_id: str

    @cached_property
    def index(self) -> int:
        return int(np.flatnonzero(self.grid.sample_ids == self.sample_id)[0])

    @cached_property
    def videos(self) -> dict[EntryKey, Row]:
        return self.records.videos(self.grid.suite, self.sample_id)

    @cached_property
    def scores(self) -> dict[EntryKey, dict[str, Row]]:
        found: dict[EntryKey, dict[str, Row]] = {}
        for row in self.records.of("score_history", SCORE, suite=self.grid.suite, sample_id=self.sample_id):
            found.setdefault((row["model"], row["seed"]), {})[row["metric"]] = row
        return found

    @cached_property
    def unscored(self) -> list[Row]:
        return results.unscored(self.grid.revision, self.grid.suite, None, self.sample_id)

    @cached_property
    def totals(self) -> dict[str, float | None]:
        """By model, the highest first. A reference row that lacks this case is left out."""
        totals = case_scores(self.grid, Scope(), self.board, partial=True)[:, self.index]
        ordered = ((self.grid.models[at], optional(totals[at])) for at in np.argsort(-totals, stable=True))
        return {model: total for model, total in ordered if model in self.entries}

    @cached_property
    def entries(self) -> dict[str, list[EntryKey]]:
        """By model. Those that are absent come last."""
        known = {*self.videos, *self.scores}
        entries: dict[str, list[EntryKey]] = {}
        for entry in natsorted(known, lambda entry: (entry not in self.videos, entry[1] or "")):
            entries.setdefault(entry[0], []).append(entry)
        for cell in self.stale:
            entries.setdefault(cell["model"], [(cell["model"], None)])
        return entries

    @cached_property
    def stale(self) -> list[Row]:
        return results.rows(STALE, self.grid.revision, self.grid.suite)

    def score(self, entry: EntryKey, metric: str) -> float | None:
        return self.scores.get(entry, {}).get(metric, {}).get("normalized")

    def total(self, entry: EntryKey) -> float | None:
        scores = np.array([self.score(entry, metric.name) for metric in self.grid.metrics], float)
        stale = self.grid.stale_in(self.board.members)[self.grid.models.index(entry[0])]
        return None if stale else optional(float(weighted_mean(scores, self.board.weights)))

    def problems(self, entry: EntryKey) -> list[tuple[str, str]]:
        """Each a status and its stored message, with the metrics that it concerns unless it concerns all."""
        titles = {metric.name: metric.title for metric in self.grid.metrics}
        stale = (cell for cell in self.stale if cell["model"] == entry[0])
        problems = []
        for row in (*stale, *(row for row in self.unscored if (row["model"], row["seed"]) == entry)):
            concerned = [titles[metric] for metric in row["metrics"] if metric in titles]
            which = f" ({listed(concerned)})" if 0 < len(concerned) < len(titles) else ""
            problems.append((words(row["status"]) + which, row["message"] or row.get("reason") or ""))
        return problems

"""A board as a table, what must be said beside it, and where its models differ."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

import numpy as np
from markupsafe import Markup

from worldatlas_assets.presentation import charts, markup
from worldatlas_assets.presentation.markup import Link, bold, stacked
from worldatlas_assets.rankings import OVERALL, Board, Grid, Scope, Standing, boards, notes
from worldatlas_assets.rankings.boards import beside_overall, case_scores
from worldatlas_assets.rankings.figures import coverage, interval, listed, number, percent
from worldatlas_assets.rankings.grid import named

INTRODUCTION = "Mean scores with 95 % bootstrap intervals over cases. Higher is better."
MIN_METRICS_TO_CONTRAST = 3
MAX_CATEGORIES = 10


@dataclass(frozen=True)
class Ranking:
    """One board, with the others of its scope at hand."""

    grid: Grid
    scope: Scope
    board: Board
    standings: Callable[[Scope], list[Standing]]
    """Of this grid. The caller caches them."""

    def on(self, board: Board) -> dict[str, Standing]:
        """By model, the best first."""
        return {row.model: row for row in self.standings(self.scope) if row.metric == board.name}

    def also(self, board: Board) -> list[Standing]:
        """Another board's rows, in this one's order."""
        there = self.on(board)
        return [there[row.model] for row in self.places]

    @cached_property
    def places(self) -> list[Standing]:
        return list(self.on(self.board).values())

    @cached_property
    def parts(self) -> dict[int, Board]:
        """The boards of the metrics that this one averages, by their index in the grid."""
        every = {each.members[0]: each for each in boards(self.grid, self.scope) if each.level == "metric"}
        return {} if self.board.level == "metric" else {index: every[index] for index in self.board.counted}

    @cached_property
    def beside(self) -> list[Board]:
        return beside_overall(boards(self.grid, self.scope)) if self.board.name == OVERALL else []

    def notes(self) -> list[str]:
        grid, aside = self.grid, [board.title for board in self.beside]
        return [
            notes.weights(grid, self.board) or notes.direction(grid.metrics[self.board.members[0]]),
            *([f"Ranked apart from Overall, and never official: {listed(aside)}."] if aside else []),
            *notes.caveats(self.places, self.scope, grid),
        ]


def table(ranking: Ranking, link: Link = markup.unlinked) -> Markup:
    grid, board, places = ranking.grid, ranking.board, ranking.places
    sample = notes.sample_label(grid.sample) if grid.sample else None
    columns: list[tuple[str, list[str]]] = [
        ("Rank", [_rank(row) for row in places]),
        ("Model", [_model(row, link) for row in places]),
        (stacked(board.title, sample), [_score(row) for row in places]),
        ("95 % interval", [charts.bar(row.mean, row.ci_low, row.ci_high, not row.rank) for row in places]),
    ]
    for other in ranking.beside:
        ranks: list[str] = [stacked(notes.rank_label(row), number(row.mean)) for row in ranking.also(other)]
        columns.append((f"{other.title} rank", ranks))
    columns.append(("Coverage", [_coverage(row, link) for row in places]))
    if board.level == "metric":
        columns.append(("Raw mean", [notes.raw(row) or "–" for row in places]))
    for index, part in ranking.parts.items():
        there = ranking.also(part)
        among = [row.mean for row in there if row.mean is not None]
        header = stacked(part.title, f"weight {percent(board.weights[index])}")
        columns.append((header, [_part(row, among) for row in there]))
    headers, cells = zip(*columns, strict=True)
    figures = {2, *range(4, len(columns))}
    rows = zip(*cells, strict=True)
    return markup.box("board", markup.table(headers, rows, figures, names=1, sortable={0, 1, *figures}))


def table_notes(ranking: Ranking) -> Markup:
    close = [notes.NOT_CLEAR] if any(map(notes.uncertain, ranking.places)) else []
    metrics = (ranking.grid.metrics[index] for index in ranking.parts)
    units = "; ".join(f"{metric.title}, {metric.unit or 'no unit'}" for metric in metrics)
    raw = [f"Units of the raw means: {units}."] if units else []
    return markup.notes([*close, *ranking.notes(), *raw])


def _rank(row: Standing) -> Markup:
    return stacked(notes.rank_label(row), notes.rank_range(row) if notes.uncertain(row) else None)


def _model(row: Standing, link: Link) -> Markup:
    remark = row.video_format
    if row.reference:
        remark = "Reference, not ranked"
    elif row.unranked_because:
        remark = link(f"Unranked: {row.unranked_because}", "health", model=row.model)
    elif number(row.rank_score) != number(row.mean):
        remark = f"Rank score {number(row.rank_score)}"
    return stacked(bold(row.model), remark, notes.seeds(row))


def _score(row: Standing) -> Markup:
    return stacked(bold(number(row.mean)), None if row.ci_low is None else interval(row.ci_low, row.ci_high))


def _coverage(row: Standing, link: Link) -> Markup:
    flags = link(f"⚑ {row.flags}", "health", model=row.model) if row.flags else None
    return markup.box("counts", stacked(coverage(row.coverage), notes.counts(row), flags))


def _part(row: Standing, among: list[float]) -> str:
    return stacked(
        charts.shaded(row.mean, among), None if row.mean is None else f"raw {number(row.raw_mean)}"
    )


def contrasts(ranking: Ranking) -> list[Markup]:
    """Each model's spread over cases, and its lead over the median model by metric or by motion category."""
    grid, scope = ranking.grid, ranking.scope
    if not (models := [row.model for row in ranking.places if row.mean is not None]):
        return []
    sample_ids = grid.sample_ids[grid.cases_in(scope)]
    by_model = dict(zip(grid.models, case_scores(grid, scope, ranking.board), strict=True))
    kind, leads = _leads(ranking, models) if len(models) > 1 else ("", {})
    reach = max([0.01, *(abs(lead) for column in leads.values() for lead in column.values())])

    def line(model: str) -> list[str]:
        present = ~np.isnan(by_model[model])
        scores = dict(zip(sample_ids[present], by_model[model][present].tolist(), strict=True))
        ahead = [column.get(model) for column in leads.values()]
        bars = (stacked(number(lead, "+.3f")) + charts.lead(lead, reach) for lead in ahead)
        return [bold(model), charts.spread(scores), *bars]

    subtitle = "Scores per case from 0 to 1: median, middle half, and 5th to 95th percentile."
    if leads:
        subtitle += f" Then how far each model is ahead of the median model, or behind it, by {kind}."
    figures = range(2, 2 + len(leads))
    rows = markup.table(
        ["Model", "Scores per case", *leads], map(line, models), figures, names=0, sortable={0, *figures}
    )
    return [markup.section("Where the models differ", subtitle), markup.box("contrasts", rows)]


def _leads(ranking: Ranking, models: list[str]) -> tuple[str, dict[str, dict[str, float]]]:
    kind, columns = "metric", {part.title: ranking.on(part) for part in ranking.parts.values()}
    categories = named(ranking.grid.motion_categories[ranking.grid.cases_in(ranking.scope)])
    if len(columns) < MIN_METRICS_TO_CONTRAST and 1 < len(categories) <= MAX_CATEGORIES:
        kind, columns = "motion category", {}
        for category in categories:
            within = replace(ranking, scope=ranking.scope._replace(motion_category=category))
            # A category that lacks one of the metrics would put another quantity in its column.
            if within.places[0].left_out == ranking.places[0].left_out:
                columns[category] = within.on(ranking.board)
    leads = {}
    for name, rows in columns.items():
        if means := {model: mean for model in models if (mean := rows[model].mean) is not None}:
            middle = median(means.values())
            leads[name] = {model: mean - middle for model, mean in means.items()}
    return kind, leads

"""A board as a table, what must be said beside it, and where its models differ."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import numpy as np
from markupsafe import Markup

from worldatlas_assets.figures import interval, number, percent
from worldatlas_assets.presentation import charts, markup
from worldatlas_assets.presentation.markup import Link, bold, stacked
from worldatlas_assets.presentation.ranking import Column, Ranking
from worldatlas_assets.rankings import Standing, notes
from worldatlas_assets.rankings.boards import case_scores
from worldatlas_assets.rankings.grid import named

INTRODUCTION = "Mean scores with 95 % bootstrap intervals over cases."
MIN_METRICS_TO_CONTRAST = 3
MAX_CATEGORIES = 10


def table(ranking: Ranking, link: Link = markup.unlinked) -> Markup:
    columns = ranking.columns(last=["beside", "coverage", "raw", "part"])
    figures = {at for at, column in enumerate(columns) if column.kind not in ("rank", "model", "interval")}
    headers = [_header(ranking, column) for column in columns]
    rows = zip(*(_cells(column, link) for column in columns), strict=True)
    return markup.box("board", markup.table(headers, rows, figures, names=1, sortable={0, 1, *figures}))


def table_notes(ranking: Ranking) -> Markup:
    close = [notes.NOT_CLEAR] if any(map(notes.uncertain, ranking.places)) else []
    metrics = (ranking.grid.metrics[index] for index in ranking.parts)
    units = "; ".join(f"{metric.title}, {metric.unit or 'no unit'}" for metric in metrics)
    raw = [f"Units of the raw means: {units}."] if units else []
    return markup.notes([*close, *ranking.notes(), *raw])


def _header(ranking: Ranking, column: Column) -> str:
    if column.kind == "part":
        return stacked(column.title, f"weight {percent(ranking.board.weights[column.board.members[0]])}")
    if column.kind == "score" and ranking.grid.sample:
        return stacked(column.title, notes.sample_label(ranking.grid.sample))
    return column.title + " rank" * (column.kind == "beside")


def _cells(column: Column, link: Link) -> Iterator[str]:
    among = [row.mean for row in column.rows if row.mean is not None]
    for row in column.rows:
        text = column.text(row) or "–"
        match column.kind:
            case "rank":
                yield stacked(text, notes.rank_range(row) if notes.uncertain(row) else None)
            case "model":
                yield _model(row, link)
            case "score":
                yield stacked(bold(text), None if row.ci_low is None else interval(row.ci_low, row.ci_high))
            case "interval":
                yield charts.bar(row.mean, row.ci_low, row.ci_high, not row.rank)
            case "beside":
                yield stacked(notes.rank_label(row), text)
            case "coverage":
                flags = link(f"⚑ {row.flags}", "health", model=row.model) if row.flags else None
                yield markup.box("counts", stacked(text, notes.counts(row), flags))
            case "part":
                raw = None if row.mean is None else f"raw {number(row.raw_mean)}"
                yield stacked(charts.shaded(row.mean, among), raw)
            case _:
                yield text


def _model(row: Standing, link: Link) -> Markup:
    remark = row.video_format
    if row.reference:
        remark = "Reference, not ranked"
    elif row.unranked_because:
        remark = link(f"Unranked: {row.unranked_because}", "health", model=row.model)
    elif number(row.rank_score) != number(row.mean):
        remark = f"Rank score {number(row.rank_score)}"
    return stacked(bold(row.model), row.read_as, remark, notes.seeds(row))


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

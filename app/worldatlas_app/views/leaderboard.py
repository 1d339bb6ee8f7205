"""The ranking, with intervals, a radar and distributions."""

from dataclasses import astuple, fields

import numpy as np
import streamlit as st

from worldatlas_app import charts, markup, results
from worldatlas_app.controls import Controls, official_banner
from worldatlas_assets.results.exchange.spreadsheet import to_csv
from worldatlas_assets.results.rankings import Board, Grid, Scope, Standing
from worldatlas_assets.results.rankings.boards import case_scores
from worldatlas_assets.results.rankings.figures import coverage, interval, number
from worldatlas_assets.results.rankings.grid import named
from worldatlas_assets.results.rankings.notes import NOT_CLEAR, caveats, rank_label

MIN_RADAR_AXES = 3
MAX_RADAR_AXES = 10


def show() -> None:
    markup.title("Leaderboard", "Mean scores with 95 % bootstrap intervals over cases. Higher is better.")
    controls = Controls()
    revision = controls.revision()
    grid = controls.grid(revision)
    scope = controls.scope(grid)
    board = controls.board(grid, scope)
    common = controls.switch("Common cases", "common", "Count only the cases that every model scored.")
    scope = scope._replace(common=common)
    rows = results.ranked(revision.name, grid.suite, scope)
    places = [row for row in rows if row.metric == board.name]
    official_banner(revision, board.official)

    _table(grid, board, rows, places)
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        close = [NOT_CLEAR] if any(row.clear_of_next is False for row in places) else []
        markup.notes([*close, *caveats(places, scope)])
        headers = [*(field.name for field in fields(Standing)), *Scope._fields]
        st.download_button(
            "Download CSV",
            lambda: to_csv(headers, [(*astuple(row), *scope) for row in rows]),
            "leaderboard.csv",
            "text/csv",
            on_click="ignore",
        )

    if models := [row.model for row in places if row.mean is not None]:
        heading, axes = _radar_axes(grid, scope, board, rows)
        columns = st.columns(2 if axes else 1, gap="large")
        with columns[0]:
            _distributions(grid, scope, board, models)
        if axes:
            with columns[1]:
                leaders = models[: len(charts.PALETTE)]
                markup.section(
                    heading,
                    "Mean scores" + (f" of the first {len(leaders)} models." if models != leaders else "."),
                )
                charts.radar(
                    list(axes), {model: [means[model] for means in axes.values()] for model in leaders}
                )


def _table(grid: Grid, board: Board, rows: list[Standing], places: list[Standing]) -> None:
    parts = [] if board.level == "metric" else [grid.metrics[index].name for index in board.members]
    parts = [name for name in parts if name not in board.left_out]
    means = {(row.metric, row.model): row.mean for row in rows}
    headers = [
        "Rank",
        "Model",
        markup.title_of(board.name),
        "95 % interval",
        "Coverage",
        *map(markup.title_of, parts),
    ]
    markup.table(
        headers,
        (
            [
                rank_label(row),
                markup.stacked(markup.bold(row.model), _remark(row)),
                markup.stacked(
                    markup.bold(number(row.mean)),
                    interval(row.ci_low, row.ci_high) if row.ci_low is not None else None,
                ),
                markup.bar(row.mean, row.ci_low, row.ci_high, faint=row.rank is None),
                markup.stacked(coverage(row.coverage), _counts(row)),
                *(markup.shaded(means[part, row.model]) for part in parts),
            ]
            for row in places
        ),
        right={2, *range(4, len(headers))},
    )


def _remark(row: Standing) -> str | None:
    if row.unranked_because:
        return f"Unranked: {row.unranked_because}"
    if number(row.rank_score) != number(row.mean):
        return f"Rank score {number(row.rank_score)}"
    return row.video_format


def _counts(row: Standing) -> str:
    counts = {"N/A": row.not_applicable, "failed": row.failed, "missing": row.missing, "stale": row.stale}
    return (
        ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or f"n = {row.cases_used:,}"
    )


def _distributions(grid: Grid, scope: Scope, board: Board, models: list[str]) -> None:
    sample_ids = grid.sample_ids[grid.cases_in(scope)]
    by_model = dict(zip(grid.models, case_scores(grid, scope, board), strict=True))
    scores = {
        model: dict(zip(sample_ids[present], by_model[model][present].tolist(), strict=True))
        for model in models
        if (present := ~np.isnan(by_model[model])).any()
    }
    markup.section("Distribution", "Median, middle half, and 5th to 95th percentile.")
    if scores:
        charts.distributions(scores)
    else:
        markup.empty("No case has all of these metrics", "Choose a single metric above.")


def _radar_axes(
    grid: Grid, scope: Scope, board: Board, rows: list[Standing]
) -> tuple[str, dict[str, dict[str, float | None]]]:
    """Each axis's means by model: the metrics or, where they are too few, the motion categories."""
    axes: dict[str, dict[str, float | None]] = {}
    scored = {row.metric for row in rows if row.level == "metric" and row.mean is not None}
    if len(scored) >= MIN_RADAR_AXES:
        for row in rows:
            if row.metric in scored:
                axes.setdefault(markup.title_of(row.metric), {})[row.model] = row.mean
        return "By metric", axes
    categories = named(grid.motion_categories[grid.cases_in(scope)])
    for category in categories if len(categories) <= MAX_RADAR_AXES else []:
        within = results.ranked(grid.revision, grid.suite, scope._replace(motion_category=category))
        places = [row for row in within if row.metric == board.name]
        # A category that lacks one of the metrics would put another quantity on its axis.
        if places[0].left_out == (", ".join(board.left_out) or None):
            axes[category] = {row.model: row.mean for row in places}
    return "By motion category", axes if len(axes) >= MIN_RADAR_AXES else {}

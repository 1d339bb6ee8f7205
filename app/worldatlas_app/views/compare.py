"""Two models, case by case."""

from dataclasses import replace
from heapq import nlargest
from math import isnan

import streamlit as st

from worldatlas_app import charts, results
from worldatlas_app.controls import Controls, shortened
from worldatlas_app.page import link, put
from worldatlas_assets.figures import interval, number, percent
from worldatlas_assets.presentation import about, markup
from worldatlas_assets.presentation.charts import lead, shaded
from worldatlas_assets.rankings import Board, Grid, Matchup, Scope, boards, notes
from worldatlas_assets.rankings.head_to_head import paired_scores

INTRODUCTION = "Two models on the cases that both scored, which cancels out how hard each case is."
WIDEST_GAPS = 8


def show() -> None:
    (title := st.empty()).html(markup.title("Compare", INTRODUCTION))
    controls = Controls()
    records = controls.revision()
    grid = controls.grid(records)
    scope = controls.scope(grid)
    board = controls.board(grid, scope)
    title.html(markup.title("Compare", f"{notes.moves_more(grid.metrics)} {INTRODUCTION}"))
    models = [row.model for row in results.ranking(grid, Scope(), boards(grid)[0]).places]
    if len(models) < 2:
        put(
            markup.empty(
                "There is only one model", "Add another to the predictions folder, then `worldatlas run`."
            )
        )
        return
    sides = Controls()
    model = sides.pick("Model", "a", models)
    opponent = sides.pick("Opponent", "b", [name for name in models if name != model])

    rows = results.matchups(grid.revision, grid.suite, scope, model, opponent)
    chosen = rows[board.name]
    figures = [
        (board.title, notes.verdict(chosen), f"Cases in common: {chosen.cases:,}"),
        ("Mean difference", number(chosen.difference, "+.3f"), f"95 % interval: {_interval(chosen)}"),
        ("Win rate", percent(chosen.win_rate), f"Won, tied, lost: {_record(chosen)}"),
    ]
    unlike = notes.unlike_formats(grid) if any(row.unlike_formats for row in rows.values()) else None
    read_as = [
        f"{name} is read with {grid.read_as[name]}." for name in (model, opponent) if name in grid.read_as
    ]
    one_pair = notes.ONE_PAIR * chosen.distinguishable * (len(models) > 2)
    put(
        about.official_banner(records.revision, board.official),
        markup.tiles(figures),
        _table(boards(grid, scope), rows),
        markup.notes(filter(None, [*read_as, notes.lacking(chosen), unlike, one_pair])),
        _cases(grid, scope, board, model, opponent) if chosen.cases else "",
    )


def _interval(row: Matchup) -> str:
    return interval(row.ci_low, row.ci_high, "+.3f")


def _record(row: Matchup) -> str:
    return f"{row.wins:,} / {row.ties:,} / {row.losses:,}"


def _table(every: list[Board], rows: dict[str, Matchup]) -> str:
    ends = (end for row in rows.values() for end in (row.difference, row.ci_low, row.ci_high))
    reach = max(0.01, *(abs(end or 0) for end in ends))

    def line(board: Board, row: Matchup) -> list[str]:
        short = shortened([row.model, row.opponent])
        return [
            board.title if board.level == "metric" else markup.bold(board.title),
            markup.stacked(number(row.difference, "+.3f"), None if row.ci_low is None else _interval(row)),
            lead(row.difference, reach, row.ci_low, row.ci_high, faint=not row.distinguishable),
            markup.stacked(percent(row.win_rate), _record(row) if row.cases else None),
            notes.verdict(replace(row, model=short[row.model], opponent=short[row.opponent])),
        ]

    headers = ["Metric", "Difference", "Behind, or ahead", "Win rate", "Verdict"]
    return markup.table(headers, (line(board, rows[board.name]) for board in every), right={1, 3})


def _cases(grid: Grid, scope: Scope, board: Board, model: str, opponent: str) -> str:
    ours, theirs = paired_scores(grid, scope, board, model, opponent).tolist()
    every = zip(grid.sample_ids[grid.cases_in(scope)], ours, theirs, strict=True)
    cases = [(case, a, b) for case, a, b in every if not isnan(a)]
    widest = nlargest(WIDEST_GAPS, cases, key=lambda case: abs(case[1] - case[2]))
    rows = (
        [link(case, "case", case=case, a=model, b=opponent), shaded(a), shaded(b)] for case, a, b in widest
    )
    plot = [
        markup.section("Case by case", f"Above the line, {model} scores higher."),
        charts.scatter([model, opponent], cases),
    ]
    gaps = [
        markup.section("Widest gaps", "Open a case to watch the two videos."),
        markup.box("gaps", markup.table(["Case", model, opponent], rows, right={1, 2})),
    ]
    return markup.box("panels", markup.box("stack", *plot), markup.box("stack", *gaps))

"""Two models, case by case."""

import numpy as np
import streamlit as st

from worldatlas_app import charts, markup, results
from worldatlas_app.controls import Controls, official_banner
from worldatlas_assets.results.rankings import OVERALL, Board, Grid, Matchup, Scope, head_to_head
from worldatlas_assets.results.rankings.boards import case_scores
from worldatlas_assets.results.rankings.figures import interval, number, percent
from worldatlas_assets.results.rankings.notes import UNLIKE_FORMATS, verdict

WIDEST_GAPS = 8
BY_RANK = """SELECT model FROM leaderboard_history WHERE revision = ? AND suite = ? AND metric = ?
    ORDER BY rank, rank_score DESC, model"""


def show() -> None:
    markup.title(
        "Compare", "Two models on the cases that both scored, which cancels out how hard each case is."
    )
    controls = Controls()
    revision = controls.revision()
    grid = controls.grid(revision)
    scope = controls.scope(grid)
    board = controls.board(grid, scope)
    models = [row["model"] for row in results.rows(BY_RANK, revision.name, grid.suite, OVERALL)]
    if len(models) < 2:
        markup.empty(
            "There is only one model", "Add another to the predictions folder, then `worldatlas run`."
        )
        return
    sides = Controls()
    model = sides.pick("Model", "a", models)
    opponent = sides.pick("Opponent", "b", [name for name in models if name != model])
    official_banner(revision, board.official)

    rows = list(head_to_head(grid, model, [opponent], scope))
    chosen = next(row for row in rows if row.metric == board.name)
    markup.tiles(
        [
            (markup.title_of(board.name), verdict(chosen), f"Cases in common: {chosen.cases:,}"),
            ("Mean difference", number(chosen.difference, "+.3f"), f"95 % interval: {_interval(chosen)}"),
            ("Win rate", percent(chosen.win_rate), f"Won, tied, lost: {_record(chosen)}"),
        ]
    )
    _table(rows)
    if any(row.unlike_formats for row in rows):
        markup.notes([f"{UNLIKE_FORMATS}."])
    _cases(grid, scope, board, [model, opponent])


def _interval(row: Matchup) -> str:
    return interval(row.ci_low, row.ci_high, "+.3f")


def _record(row: Matchup) -> str:
    return f"{row.wins:,} / {row.ties:,} / {row.losses:,}"


def _table(rows: list[Matchup]) -> None:
    reach = max(0.01, *(abs(end or 0) for row in rows for end in (row.difference, row.ci_low, row.ci_high)))
    markup.table(
        ["Metric", "Difference", "Behind, or ahead", "Win rate", "Verdict"],
        (
            [
                markup.title_of(row.metric)
                if row.level == "metric"
                else markup.bold(markup.title_of(row.metric)),
                markup.stacked(
                    number(row.difference, "+.3f"), _interval(row) if row.ci_low is not None else None
                ),
                markup.bar(row.difference, row.ci_low, row.ci_high, not row.distinguishable, reach),
                markup.stacked(percent(row.win_rate), _record(row) if row.cases else None),
                verdict(row),
            ]
            for row in rows
        ),
        right={1, 3},
    )


def _cases(grid: Grid, scope: Scope, board: Board, names: list[str]) -> None:
    scores = case_scores(grid, scope, board)[[grid.models.index(name) for name in names]]
    shared = ~np.isnan(scores).any(axis=0)
    if not shared.any():
        return
    scores, sample_ids = scores[:, shared], grid.sample_ids[grid.cases_in(scope)][shared].tolist()
    left, right = st.columns(2, gap="large")
    with left:
        markup.section("Case by case", f"Above the line, {names[0]} scores higher.")
        charts.scatter(names, sample_ids, scores)
    with right:
        markup.section("Widest gaps", "Open a case to watch the videos.")
        widest = np.argsort(-abs(scores[0] - scores[1]), stable=True)[:WIDEST_GAPS]
        markup.table(
            ["Case", *names],
            (
                [
                    markup.link(
                        sample_ids[i], "case", revision=grid.revision, suite=grid.suite, case=sample_ids[i]
                    ),
                    *map(markup.shaded, scores[:, i].tolist()),
                ]
                for i in widest
            ),
            right={1, 2},
        )

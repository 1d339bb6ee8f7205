"""The ranking with its intervals, and where the models differ."""

from dataclasses import astuple, fields

import streamlit as st

from worldatlas_app import results
from worldatlas_app.controls import Controls
from worldatlas_app.page import download, link, put
from worldatlas_assets.presentation import about, boards, markup
from worldatlas_assets.rankings import Scope, Standing


def show() -> None:
    (title := st.empty()).html(markup.title("Leaderboard", boards.INTRODUCTION))
    controls = Controls()
    records = controls.revision()
    grid = controls.grid(records)
    scope = controls.scope(grid)
    board = controls.board(grid, scope)
    common = controls.switch("Common cases", "common", "Count only the cases that every model scored.")
    ranking = results.ranking(grid, scope._replace(common=common), board)

    title.html(markup.title("Leaderboard", f"{ranking.meaning} {boards.INTRODUCTION}"))
    banner = about.official_banner(records.revision, board.official)
    put(banner, boards.table(ranking, link), boards.table_notes(ranking))
    download(
        "leaderboard.csv",
        [*(field.name for field in fields(Standing)), *Scope._fields],
        lambda: [(*astuple(row), *ranking.scope) for row in ranking.standings(ranking.scope)],
    )
    put(*boards.contrasts(ranking))

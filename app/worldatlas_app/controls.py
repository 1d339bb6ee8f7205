"""Selectors whose state lives in the URL, so that every view has a link."""

from collections.abc import Callable, Sequence

import streamlit as st

from metric_impl.errors import CannotRun
from metric_impl.registry import load_registry
from worldatlas_app import markup, results
from worldatlas_assets.results.rankings import Board, Grid, Scope, boards
from worldatlas_assets.results.rankings.choices import NOTHING_TO_RANK
from worldatlas_assets.results.rankings.grid import named
from worldatlas_assets.results.rankings.notes import not_official
from worldatlas_assets.results.rankings.revisions import RevisionSummary

ANY = ""


class Controls:
    """A row of selectors, with room below it for what a link asked for in vain."""

    def __init__(self) -> None:
        self._row = st.container(horizontal=True, vertical_alignment="bottom")
        self._below = st.container()

    def pick(
        self,
        label: str,
        name: str,
        options: Sequence[str],
        show: Callable[[str], str] = str,
        default: int = 0,
    ) -> str:
        """Bound to the URL by hand, as Streamlit's own binding drops an unknown value silently."""
        key = f"pick_{name}"
        asked = st.query_params.get(name, options[default])
        if name == "metric":
            asked = load_registry().aliases.get(asked, asked)
        if asked not in options:
            # Later on, another selector has merely changed the options.
            if key not in st.session_state:
                with self._below:
                    markup.banner(
                        f"Not found. This link's {label.lower()}, {asked}, is not in these results."
                    )
            del st.query_params[name]
            asked = options[default]
        st.session_state[key] = asked
        self._row.selectbox(
            label,
            options,
            format_func=show,
            key=key,
            on_change=lambda: st.query_params.update({name: st.session_state[key]}),
        )
        return asked

    def switch(self, label: str, name: str, explanation: str) -> bool:
        return self._row.toggle(label, key=name, bind="query-params", help=explanation)

    def revision(self) -> RevisionSummary:
        known = {revision.name: revision for revision in published()}
        if len(known) == 1 and "revision" not in st.query_params:
            return next(iter(known.values()))
        return known[self.pick("Revision", "revision", list(known), lambda name: describe(known[name]))]

    def grid(self, revision: RevisionSummary) -> Grid:
        return results.grid(revision.name, self.pick("Suite", "suite", results.suites(revision.name)))

    def board(self, grid: Grid, scope: Scope) -> Board:
        every = {board.name: board for board in boards(grid, scope)}
        return every[self.pick("Metric", "metric", list(every), markup.title_of)]

    def scope(self, grid: Grid) -> Scope:
        style = self._stratum("Style", "style", named(grid.styles))
        category = self._stratum("Motion category", "category", named(grid.motion_categories))
        scope = Scope(style=style, motion_category=category)
        if not grid.cases_in(scope).any():
            raise CannotRun("No case has both this style and this motion category.")
        return scope

    def _stratum(self, label: str, name: str, options: list[str]) -> str | None:
        if not options and name not in st.query_params:
            return None
        return self.pick(label, name, [ANY, *options], lambda option: option or "All") or None


def published() -> list[RevisionSummary]:
    if known := results.known_revisions():
        return known
    raise CannotRun(NOTHING_TO_RANK)


def describe(revision: RevisionSummary) -> str:
    return revision.name + (
        " (current)" if revision.is_current else " (imported)" if revision.imported else ""
    )


def official_banner(revision: RevisionSummary, official: bool) -> None:
    if not official:
        [workspace] = results.rows("SELECT synthetic FROM workspace")
        synthetic = (
            " The demo's clips are drawn by code, not by real models." if workspace["synthetic"] else ""
        )
        markup.banner(not_official(revision) + synthetic)

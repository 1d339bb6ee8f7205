"""Selectors whose state lives in the URL, so that every view has a link."""

from collections.abc import Iterable, Sequence
from os.path import commonprefix

import streamlit as st

from metric_impl.errors import CannotRun
from worldatlas_app import results
from worldatlas_app.page import put
from worldatlas_assets.presentation import about, markup
from worldatlas_assets.presentation.records import Records
from worldatlas_assets.rankings import Board, Grid, Scope, boards
from worldatlas_assets.rankings.choices import NOTHING_TO_RANK
from worldatlas_assets.rankings.grid import named

ANY = ""
# What a selector has room for on a phone.
HEAD, TAIL = 14, 22


class Controls:
    """A row of selectors, with room below it for what a link asked for in vain."""

    def __init__(self) -> None:
        self._row = st.container(horizontal=True, vertical_alignment="bottom")
        self._below = st.container()

    def pick(
        self,
        label: str,
        name: str,
        options: Sequence[str] | dict[str, str],
        default: int = 0,
        synonyms: dict[str, str] | None = None,
    ) -> str:
        """`options` may come with their labels.

        Bound to the URL by hand, as Streamlit's own binding drops an unknown value silently.
        """
        key, labels = f"pick_{name}", options if isinstance(options, dict) else shortened(options)
        asked = st.query_params.get(name, usual := list(options)[default])
        asked = (synonyms or {}).get(asked, asked)
        if asked not in options:
            # Later on, another selector has merely changed the options.
            if key not in st.session_state:
                with self._below:
                    put(
                        markup.banner(
                            f"Not found. This link's {label.lower()}, {asked}, is not in these results."
                        )
                    )
            del st.query_params[name]
            asked = usual
        st.session_state[key] = st.session_state.shown[name] = asked
        self._row.selectbox(
            label,
            list(options),
            format_func=lambda option: labels[option] or "All",
            key=key,
            on_change=lambda: st.query_params.update({name: st.session_state[key]}),
        )
        return asked

    def switch(self, label: str, name: str, explanation: str) -> bool:
        return self._row.toggle(label, key=name, bind="query-params", help=explanation)

    def revision(self) -> Records:
        if not (known := {revision.name: revision for revision in results.known_revisions()}):
            raise CannotRun(NOTHING_TO_RANK)
        name = st.session_state.shown["revision"] = next(iter(known))
        if len(known) > 1 or st.query_params.get("revision", name) != name:
            name = self.pick("Revision", "revision", {each: about.describe(known[each]) for each in known})
        st.session_state.on_newest = name == next(iter(known))
        return Records(results.rows, known[name])

    def grid(self, records: Records) -> Grid:
        revision = records.revision.name
        return results.grid(revision, self.pick("Suite", "suite", results.suites(revision)))

    def board(self, grid: Grid, scope: Scope) -> Board:
        every = {board.name: board for board in boards(grid, scope)}
        titles = {name: board.title for name, board in every.items()}
        return every[self.pick("Metric", "metric", titles, synonyms=aliases(grid))]

    def scope(self, grid: Grid) -> Scope:
        style = self._stratum("Style", "style", named(grid.styles))
        category = self._stratum("Motion category", "category", named(grid.motion_categories))
        scope = Scope(style=style, motion_category=category)
        if not grid.cases_in(scope).any():
            raise CannotRun("No case has both this style and this motion category.")
        return scope

    def part[T](
        self, label: str, name: str, items: Sequence[T], size: int, including: int = 0
    ) -> Sequence[T]:
        """`size` of the items at a time, at first those around the one at `including`."""
        if len(items) <= size:
            return items
        starts = {f"{at + 1}-{min(at + size, len(items))}": at for at in range(0, len(items), size)}
        start = starts[self.pick(f"{label} of {len(items):,}", name, list(starts), default=including // size)]
        return items[start : start + size]

    def _stratum(self, label: str, name: str, options: list[str]) -> str | None:
        if not options and name not in st.query_params:
            return None
        return self.pick(label, name, [ANY, *options]) or None


def aliases(grid: Grid) -> dict[str, str]:
    return {alias: metric.name for metric in grid.metrics for alias in metric.aliases}


def shortened(names: Iterable[str]) -> dict[str, str]:
    """Long names lose their middle or, where that tells them apart, the start that they share."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(f"{name[:HEAD]}…{name[-TAIL:]}" if name[HEAD + TAIL + 1 :] else name, []).append(
            name
        )
    labels: dict[str, str] = {}
    for label, alike in groups.items():
        differs = max(HEAD, len(commonprefix(alike)) - HEAD // 2)  # noqa: RUF071 (these are not paths)
        labels |= {name: f"{name[:HEAD]}…{name[differs:]}" if alike[1:] else label for name in alike}
    # Streamlit knows an option by its label.
    return labels if len(set(labels.values())) == len(labels) else {name: name for name in labels}

"""HTML pieces. Names and prompts reach a page escaped by `Markup`, and never as Markdown."""

from collections.abc import Collection, Iterable, Sequence
from urllib.parse import urlencode

import streamlit as st
from markupsafe import Markup

from metric_impl.registry import load_registry
from worldatlas_assets.results.rankings.figures import number


def show(template: str, *values: object) -> None:
    st.html(Markup(template).format(*values))


def joined(pieces: Iterable[str]) -> Markup:
    return Markup().join(pieces)


def title_of(name: str) -> str:
    """For a metric, a dimension or a code such as a status."""
    return (
        load_registry().metrics[name].title
        if name in load_registry().metrics
        else name.replace("_", " ").capitalize()
    )


def unit_of(metric: str) -> str:
    return load_registry().metrics[metric].unit if metric in load_registry().metrics else ""


def title(text: str, subtitle: str) -> None:
    show('<div class="wa-title"><h1>{}</h1><p>{}</p></div>', text, subtitle)


def section(text: str, subtitle: str = "") -> None:
    show('<div class="wa-section"><h2>{}</h2><p>{}</p></div>', text, subtitle)


def banner(text: str) -> None:
    lead, stop, rest = text.partition(".")
    show('<div class="wa-banner" role="note"><b>{}{}</b>{}</div>', lead, stop, rest)


def empty(heading: str, advice: str) -> None:
    parts = advice.split("`")
    text = joined(Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts))
    show('<div class="wa-empty"><b>{}</b><p>{}</p></div>', heading, text)


def notes(lines: Iterable[str]) -> None:
    if items := joined(Markup("<div>{}</div>").format(line) for line in lines):
        show('<div class="wa-notes">{}</div>', items)


def footer(page: str) -> None:
    """The last thing drawn, so tests and the benchmark wait for it."""
    text = "WorldAtlas · Scores run from 0 to 1 and higher is better."
    show('<div class="wa-footer" data-page="{}">{}</div>', page, text)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[int] = ()) -> None:
    """`right` holds the indices of the right-aligned columns."""

    def line(tag: str, cells: Sequence[object]) -> Markup:
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        return Markup("<tr>{}</tr>").format(
            joined(
                cell.format(tag, "wa-right" if index in right else "", "–" if value is None else value)
                for index, value in enumerate(cells)
            )
        )

    show(
        '<div class="wa-scroll"><table class="wa-table"><thead>{}</thead><tbody>{}</tbody></table></div>',
        line("th", headers),
        joined(line("td", row) for row in rows),
    )


def tiles(figures: Iterable[tuple[str, str, str]]) -> None:
    """Each is a label, a figure and a remark."""
    tile = Markup(
        '<div><span class="wa-muted">{}</span><strong>{}</strong><span class="wa-muted">{}</span></div>'
    )
    show('<div class="wa-tiles">{}</div>', joined(tile.format(*figure) for figure in figures))


def label(name: str, remark: str, figure: str = "") -> None:
    show('<div class="wa-label"><div>{}</div><strong>{}</strong></div>', stacked(bold(name), remark), figure)


def bold(text: str) -> Markup:
    return Markup("<b>{}</b>").format(text)


def stacked(main: object, remark: str | None) -> Markup:
    return Markup("{}<small>{}</small>").format(main, remark or "")


def chip(text: str, tone: str = "plain") -> Markup:
    """`tone` is plain, good or bad."""
    return Markup('<span class="wa-chip wa-{}">{}</span>').format(tone, text)


def link(text: str, page: str, **parameters: str | None) -> Markup:
    query = urlencode({name: value for name, value in parameters.items() if value is not None})
    return Markup('<a href="./{}?{}">{}</a>').format(page, query, text)


def shaded(score: float | None) -> str:
    if score is None:
        return "–"
    shade = Markup('<span class="wa-shade" style="background: rgba(60, 115, 230, {:.2f})">{}</span>')
    return shade.format(0.38 * score**2, number(score))


def bar(
    mean: float | None, low: float | None, high: float | None, faint: bool, reach: float | None = None
) -> str:
    """A bar from 0 to 1 with its interval; with `reach`, from −reach to reach."""
    if mean is None:
        return ""

    def span(kind: str, *ends: float) -> Markup:
        start, stop = sorted(end if reach is None else 0.5 + end / reach / 2 for end in ends)
        box = Markup('<div class="wa-{}" style="left: {:.2%}; width: {:.2%}"></div>')
        return box.format(kind, start, stop - start)

    parts = [span("fill", 0, mean)]
    if reach is not None:
        parts.append(Markup('<div class="wa-zero"></div>'))
    if low is not None and high is not None:
        parts.append(span("whisker", low, high))
    return Markup('<div class="wa-track {}">{}</div>').format("wa-faint" if faint else "", joined(parts))

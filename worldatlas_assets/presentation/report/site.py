"""index.html: every board, the pairs and the method, in one file that asks for nothing but its media."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from metric_impl import __version__
from metric_impl.files import fingerprint
from worldatlas_assets.presentation import SCRIPT, STYLE, about, boards, markup, pairs
from worldatlas_assets.presentation.clips import Media
from worldatlas_assets.presentation.markup import box, html, joined
from worldatlas_assets.presentation.ranking import Ranking
from worldatlas_assets.presentation.records import Records
from worldatlas_assets.rankings import Grid

STATIC = Path(__file__).with_name("static")
MAX_ENCODERS = 8
Tab = tuple[str, str, str]
"""What names it for good, its label, and its content."""


class Options(NamedTuple):
    title: str
    pairs: int
    """For each suite and metric."""
    named: bool
    """Whether pairs name their models."""


def page(
    records: Records, rankings: list[list[Ranking]], media: Media, downloads: Sequence[str], options: Options
) -> str:
    """`rankings` holds each suite's boards."""
    revision, grids = records.revision, [of_suite[0].grid for of_suite in rankings]
    by_suite = (
        (grid.suite, grid.suite, _boards(records, of_suite))
        for grid, of_suite in zip(grids, rankings, strict=True)
    )
    files = joined((html('<a href="{0}" download>{0}</a>', name) for name in downloads), " · ")
    sections = {
        "Leaderboard": [
            markup.section("Leaderboard", boards.INTRODUCTION),
            _tabs("Suite", ["boards"], by_suite),
            markup.notes([html("For a paper: {}", files)]),
        ]
    }
    if options.pairs:
        examples = ((grid.suite, grid.suite, _pairs(records, grid, media, options)) for grid in grids)
        sections["Pairs"] = [markup.section("Pairs", pairs.INTRODUCTION), _tabs("Suite", ["pairs"], examples)]
    metrics = {metric.name: metric for grid in grids for metric in grid.metrics}.values()
    sections["Metrics"] = [
        markup.section("Metrics", about.INTRODUCTION),
        about.metric_cards(metrics),
        *about.ranking(),
    ]
    sections["Protocol"] = about.protocol(records)

    models = {row.model for of_suite in rankings for row in of_suite[0].places if not row.reference}
    figures = [
        ("Models", f"{len(models):,}", ""),
        ("Cases", f"{sum(len(grid.sample_ids) for grid in grids):,}", ""),
        ("Metrics", f"{len(metrics)}", ""),
        ("Published", f"{revision.last_published_at:%Y-%m-%d}", ""),
    ]
    section = '<section id="{}" class="wa-stack">{}</section>'
    return Markup(_static("page.html")).format(
        title=options.title,
        lead=rankings[0][0].moves_more or "Video generators, ranked by how their videos move.",
        icon=markup.ICON_ADDRESS,
        brand=markup.BRAND,
        style=Markup(STYLE + _static("report.css")),
        script=Markup(SCRIPT + _static("tabs.js")),
        navigation=joined(html('<a href="#{}">{}</a>', name.lower(), name) for name in sections),
        figures=markup.tiles(figures),
        sections=joined(html(section, name.lower(), joined(pieces)) for name, pieces in sections.items()),
        footer=f"{about.FOOTER} Revision {revision.name}, reported by version {__version__}.",
    )


def _boards(records: Records, rankings: list[Ranking]) -> Markup:
    def content(ranking: Ranking) -> Markup:
        banner = about.official_banner(records.revision, ranking.board.official)
        contrasts = boards.contrasts(ranking) if ranking.board.level != "metric" else []
        meaning = markup.notes([ranking.meaning])
        return joined([meaning, banner, boards.table(ranking), boards.table_notes(ranking), *contrasts])

    # A dimension of one metric would repeat that metric's board.
    distinct = (r for r in rankings if r.board.level != "dimension" or len(r.board.members) > 1)
    tabs = ((r.board.name, r.board.title, content(r)) for r in distinct)
    return _tabs("Board", ["boards", rankings[0].grid.suite], tabs)


def _pairs(records: Records, grid: Grid, media: Media, options: Options) -> Markup:
    found, tabs = pairs.by_metric(records, grid), []
    with ThreadPoolExecutor(min(cpu_count() or 1, MAX_ENCODERS)) as encoders:
        cards = {
            (metric.name, row["position"]): encoders.submit(
                pairs.card, pairs.Pair.load(records, row, metric), media, named=options.named
            )
            for metric, rows in found
            for row in rows[: options.pairs]
        }
    for metric, rows in found:
        examples = (
            (row["sample_id"], str(row["position"]), cards[metric.name, row["position"]].result())
            for row in rows[: options.pairs]
        )
        banner = about.official_banner(records.revision, metric.official)
        shown = joined([banner, _tabs("Pair", ["pairs", grid.suite, metric.name], examples)])
        tabs.append((metric.name, metric.title, shown if rows else pairs.none_because(records, grid, metric)))
    return _tabs("Metric", ["pairs", grid.suite], tabs)


def _tabs(label: str, within: list[str], tabs: Iterable[Tab]) -> Markup:
    """Each tab has an address that a later report keeps. With no script, all show, one below the other."""
    keyed = [(f"{within[0]}-{fingerprint(within, key)[:8]}", *rest) for key, *rest in tabs]
    links = joined(html('<a href="#{}">{}</a>', key, text) for key, text, _ in keyed)
    panel = '<div id="{}" class="wa-stack wa-panel" data-name="{}">{}</div>'
    bar = html('<nav aria-label="{0}"><small>{0}</small><div>{1}</div></nav>', label, links)
    return box("tabs", bar, *(html(panel, *tab) for tab in keyed))


def _static(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")

"""Each suite's headline ranking with its intervals, as an SVG that stands alone."""

import math
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from worldatlas_assets.figures import number
from worldatlas_assets.presentation import about
from worldatlas_assets.presentation.markup import html, joined
from worldatlas_assets.presentation.ranking import Ranking
from worldatlas_assets.presentation.report.paper import heading, one_line, rank
from worldatlas_assets.rankings.notes import named
from worldatlas_assets.rankings.revisions import RevisionSummary

FONT, LINE, MARGIN = 13, 22, 16
RANK_WIDTH, PLOT_WIDTH, SCORE_WIDTH = 84, 360, 60
INK, GREY, GRID, BLUE = "#17202e", "#5d6879", "#dfe4ec", "#2457c5"
LEGEND = "Means with 95 % intervals. In parentheses: the range of ranks. Grey: no rank."


def svg(revision: RevisionSummary, rankings: Sequence[Ranking]) -> str:
    titles = [f"{ranking.board.title} · {heading(revision, ranking)}" for ranking in rankings]
    left = (
        2 * MARGIN + RANK_WIDTH + max(_width(named(r.model, r.read_as)) for e in rankings for r in e.places)
    )
    width = max(left + PLOT_WIDTH + SCORE_WIDTH, MARGIN + max(map(_width, titles))) + MARGIN
    shapes, top = [], MARGIN
    for title, ranking in zip(titles, rankings, strict=True):
        shapes += [_text(MARGIN, top + FONT, title, weight="bold"), *_plot(ranking, left, top + LINE)]
        top += LINE * (len(ranking.places) + 3)
    official = all(ranking.board.official for ranking in rankings)
    meanings = dict.fromkeys(ranking.meaning for ranking in rankings)
    for note in [*meanings, *([] if official else [about.not_official(revision)]), LEGEND]:
        for line in textwrap.wrap(note, int(width / FONT * 1.8)):
            shapes.append(_text(MARGIN, top, line, GREY))
            top += FONT + 5
    return html(
        '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" '
        'font-family="Helvetica, Arial, sans-serif" font-size="{2}">\n<title>Leaderboard</title>\n'
        '<rect width="{0}" height="{1}" fill="#fff"/>\n{3}\n</svg>\n',
        *(width, top, FONT, joined(shapes, "\n")),
    )


def _plot(ranking: Ranking, left: int, top: int) -> Iterator[Markup]:
    ends = [end for row in ranking.places for end in (row.mean, row.ci_low, row.ci_high) if end is not None]
    first = min(9, math.floor(10 * min(ends, default=0)))
    last = max(first + 1, math.ceil(10 * max(ends, default=1)))
    bottom = top + LINE * len(ranking.places)

    def x(score: float) -> float:
        return round(left + PLOT_WIDTH * (10 * score - first) / (last - first), 1)

    for y in range(top, bottom, 2 * LINE):
        stripe = '<rect x="{}" y="{}" width="{}" height="{}" fill="#f3f5f9"/>'
        yield html(stripe, MARGIN // 2, y, left + PLOT_WIDTH + SCORE_WIDTH, LINE)
    for tenth in range(first, last + 1):
        yield _line(x(tenth / 10), top, x(tenth / 10), bottom, GRID, 1)
        yield _text(x(tenth / 10), bottom + FONT + 3, f"{tenth / 10:.1f}", GREY, "middle")
    for place, row in enumerate(ranking.places):
        y, colour = top + LINE * place + LINE // 2, BLUE if row.rank else GREY
        yield _text(MARGIN, y + 4, rank(row), GREY)
        yield _text(MARGIN + RANK_WIDTH, y + 4, named(row.model, row.read_as), INK if row.rank else GREY)
        yield _text(left + PLOT_WIDTH + SCORE_WIDTH, y + 4, number(row.mean), anchor="end")
        if row.ci_low is not None and row.ci_high is not None:
            yield _line(x(row.ci_low), y, x(row.ci_high), y, colour, 2)
        if row.mean is not None:
            yield html('<circle cx="{}" cy="{}" r="4" fill="{}"/>', x(row.mean), y, colour)


def _text(
    x: float, y: float, text: str, fill: str = INK, anchor: str = "start", weight: str = "normal"
) -> Markup:
    tag = '<text x="{}" y="{}" fill="{}" text-anchor="{}" font-weight="{}">{}</text>'
    return html(tag, x, y, fill, anchor, weight, one_line(text))


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int) -> Markup:
    tag = '<line x1="{}" y1="{}" x2="{}" y2="{}" stroke="{}" stroke-width="{}"/>'
    return html(tag, x1, y1, x2, y2, colour, width)


def _width(text: str) -> int:
    """A generous guess, as the reader's font is unknown."""
    wide = (unicodedata.east_asian_width(sign) in "WF" or sign in "MWmw@" for sign in text)
    ems = (
        1 if is_wide else 0.72 if sign.isupper() else 0.56 for sign, is_wide in zip(text, wide, strict=True)
    )
    return math.ceil(FONT * sum(ems))

"""Each suite's headline board as Markdown and as LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from worldatlas_assets.presentation import about
from worldatlas_assets.presentation.ranking import Column, Ranking
from worldatlas_assets.rankings import Standing, notes
from worldatlas_assets.rankings.revisions import RevisionSummary

DAGGER = "†"
LEGEND = (
    f"Scores run from 0 to 1. Bold ranks first in its column, and {DAGGER} marks those "
    "that are not clearly behind it. Parentheses hold the range of ranks. Both hold jointly, at 95 %."
)
UNRANKED = "A model without a rank has scores on too few of its cases."
LEFT_ALIGNED = 2
LAST_COLUMNS = ("part", "beside", "coverage")

# What CommonMark and GitHub read as markup. An underscore inside a word is not.
MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])")
LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # The braces keep these from joining the next sign in a ligature.
    **{sign: f"{sign}{{}}" for sign in "-,<>"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\textquotedbl{}",
    "–": "--",
    "×": r"$\times$",
    "≈": r"$\approx$",
    DAGGER: r"$^\dagger$",
}
LATEX_HEAD = r"""% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit.
% \wachar shows a letter that the engine has, and otherwise its code point.
\ifdefined\Umathcode \providecommand{\wachar}[2]{#1}\providecommand{\wafont}{}
\else \providecommand{\wafont}{\fontencoding{T1}\selectfont}
\ifdefined\wachar\else
\DeclareRobustCommand{\wachar}[2]{\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi}\fi\fi
"""
LATEX_FOLDED = r"\begin{tabular}[b]{@{}r@{}}%s\end{tabular}"
LATEX_TABLE = r"""
\begin{table*}[t]
\centering\small\wafont\providecommand{\resizebox}[3]{#3}
\caption[Leaderboard]{\protect\wafont %s}\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}{%s}
\toprule
%s
\bottomrule
\end{tabular}}
\end{table*}
"""


def rank(row: Standing) -> str:
    return f"{row.rank} ({notes.rank_range(row)})" if notes.uncertain(row) else notes.rank_label(row)


def heading(revision: RevisionSummary, ranking: Ranking) -> str:
    """Whether it is official is said next to it, with the reason."""
    return notes.heading(
        ranking.grid.suite, ranking.scope, revision.name, official=True, sample=revision.sample
    )


def one_line(text: str) -> str:
    """Without what would end a row or is not allowed in XML."""
    breaking = ("Cc", "Cs", "Cn", "Zl", "Zp")
    return "".join(" " if unicodedata.category(sign) in breaking else sign for sign in text)


def markdown(revision: RevisionSummary, rankings: Sequence[Ranking]) -> str:
    def text(plain: str) -> str:
        return MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(plain))

    blocks = []
    for ranking in rankings:
        head, body = list(map(text, _headers(ranking))), _rows(ranking, text, "**%s**", DAGGER)
        rule = [":--" if at < LEFT_ALIGNED else "--:" for at in range(len(head))]
        blocks += [
            f"## {text(heading(revision, ranking))}",
            "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *body)),
            text(_caption(revision, ranking)),
        ]
    return "\n\n".join(blocks) + "\n"


def latex(revision: RevisionSummary, rankings: Sequence[Ranking]) -> str:
    def text(plain: str) -> str:
        signs = unicodedata.normalize("NFC", one_line(plain))
        return "".join(
            LATEX_SIGNS.get(sign) or (sign if sign.isascii() else rf"\wachar{{{sign}}}{{{ord(sign):04X}}}")
            for sign in signs
        )

    def folded(header: str) -> str:
        lines = list(map(text, textwrap.wrap(header, 13, break_long_words=False)))
        return LATEX_FOLDED % r"\\{}".join(lines) if lines[1:] else text(header)

    tables = []
    for ranking in rankings:
        head, body = _headers(ranking), _rows(ranking, text, r"\textbf{%s}", rf"\rlap{{{text(DAGGER)}}}")
        lines = [" & ".join(cells) + r" \\" for cells in (map(folded, head), *body)]
        caption = text(_caption(revision, ranking, f"{heading(revision, ranking)}."))
        columns = "l" * LEFT_ALIGNED + "r" * (len(head) - LEFT_ALIGNED)
        tables.append(LATEX_TABLE % (caption, columns, "\n".join([lines[0], r"\midrule", *lines[1:]])))
    return LATEX_HEAD + "".join(tables)


def _caption(revision: RevisionSummary, ranking: Ranking, *title: str) -> str:
    official = [] if ranking.board.official else [about.not_official(revision)]
    unranked = [UNRANKED] if any(row.unranked_because for row in ranking.places) else []
    lead = (
        [ranking.meaning, *title, *official] if ranking.moves_more else [*title, *official, ranking.meaning]
    )
    return " ".join([*lead, LEGEND, *unranked, *ranking.notes()])


def _headers(ranking: Ranking) -> list[str]:
    return [column.title for column in ranking.columns(LAST_COLUMNS)]


def _rows(ranking: Ranking, text: Callable[[str], str], bold: str, dagger: str) -> Iterator[Sequence[str]]:
    def cell(column: Column, row: Standing) -> str:
        plain = text(rank(row) if column.kind == "rank" else column.text(row) or "–")
        if not column.is_score:
            return plain
        return bold % plain if row.rank == 1 else plain + dagger * bool(row.tied_with_best)

    return zip(
        *([cell(column, row) for row in column.rows] for column in ranking.columns(LAST_COLUMNS)), strict=True
    )

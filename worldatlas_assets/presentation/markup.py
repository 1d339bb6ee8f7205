"""HTML pieces. Names and prompts reach a page escaped by `Markup`, and never as Markdown."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Sequence

from markupsafe import Markup

from worldatlas_assets.presentation import ICON

Link = Callable[..., str]
"""Makes text a link to one of the app's pages. See `unlinked`."""

# From the start of an absolute path to its last separator. Folders may have spaces in their names.
FOLDERS = re.compile(r"""(?<![^\s"'=(\[,])(?:file://|~|[A-Za-z]:)?[/\\](?!\s)(?:[^"\n]*[/\\])""")
ICON_ADDRESS = f"data:image/svg+xml;base64,{b64encode(ICON.read_bytes()).decode()}"
BRAND = Markup('<span class="wa-brand"><img src="{}" alt="">WorldAtlas</span>').format(ICON_ADDRESS)


def html(template: str, *values: object) -> Markup:
    return Markup(template).format(*values)


def joined(pieces: Iterable[str], separator: str = "") -> Markup:
    return Markup.escape(separator).join(pieces)


def box(kind: str, *pieces: str) -> Markup:
    """`kind` names a class of style.css."""
    return html('<div class="wa-{}">{}</div>', kind, joined(pieces))


def words(code: str) -> str:
    return code.replace("_", " ").capitalize()


def prose(text: str) -> Markup:
    """Our commands and settings become code. Other backticks may belong to a name, and stay."""
    return Markup(
        re.sub(r"`((?:worldatlas|duckdb|boards) [^`<>]*)`", r"<code>\1</code>", str(Markup.escape(text)))
    )


def title(text: str, subtitle: str) -> Markup:
    return box("title", html("<h1>{}</h1><p>{}</p>", text, subtitle))


def section(text: str, subtitle: str = "") -> Markup:
    return box("section", html("<h2>{}</h2><p>{}</p>", text, subtitle))


def banner(text: str) -> Markup:
    lead, stop, rest = text.partition(".")
    return html('<div class="wa-banner" role="note"><b>{}{}</b>{}</div>', lead, stop, rest)


def empty(heading: str, advice: str) -> Markup:
    return box("empty", bold(heading), html("<p>{}</p>", prose(advice)))


def notes(lines: Iterable[str]) -> Markup:
    return box("notes", *(html("<p>{}</p>", prose(line)) for line in lines))


def folded(summary: str, content: str) -> Markup:
    return html('<details class="wa-folded"><summary>{}</summary>{}</details>', summary, content)


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    right: Collection[int] = (),
    names: int | None = None,
    sortable: Collection[int] = (),
) -> Markup:
    """The last three are columns: the right-aligned ones, the one that stays in view, and those that sort."""
    kinds = ["name" if at == names else "right" if at in right else "text" for at in range(len(headers))]
    headers = [
        html("<button>{}</button>", text) if at in sortable else text for at, text in enumerate(headers)
    ]

    def line(tag: str, cells: Sequence[object]) -> Markup:
        # Without Markup.format, which would take most of a large table's time.
        shown = (Markup.escape("–" if cell is None else cell) for cell in cells)
        inner = "".join(f'<{tag} class="wa-{k}">{cell}</{tag}>' for k, cell in zip(kinds, shown, strict=True))
        return Markup(f"<tr>{inner}</tr>")

    body = joined(line("td", row) for row in rows)
    return box(
        "scroll",
        html('<table class="wa-table"><thead>{}</thead><tbody>{}</tbody></table>', line("th", headers), body),
    )


def tiles(figures: Iterable[tuple[str, str, str]]) -> Markup:
    """Each is a label, a figure and a remark."""
    tile = "<div><small>{}</small><strong>{}</strong><small>{}</small></div>"
    return box("tiles", *(html(tile, *figure) for figure in figures))


def label(name: str, remark: str, figure: str = "") -> Markup:
    return box("label", html("<div>{}</div><strong>{}</strong>", stacked(bold(name), remark), figure))


def bold(text: str) -> Markup:
    return html("<b>{}</b>", text)


def stacked(main: object, *remarks: str | None) -> Markup:
    return joined(
        [html("<span>{}</span>", main), *(html("<small>{}</small>", line) for line in remarks if line)]
    )


def chip(text: str, tone: str = "plain") -> Markup:
    """`tone` is plain, good or bad."""
    return html('<span class="wa-chip wa-{}">{}</span>', tone, text)


def facts(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    """A table of stored values. A path among them loses its folders, which are its owner's business."""

    def text(value: object) -> object:
        if value is None or isinstance(value, Markup):
            return value
        return without_folders(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    return box("facts", table(headers, ([text(value) for value in row] for row in rows)))


def without_folders(text: str) -> str:
    return FOLDERS.sub("…/", text)


def unlinked(text: str, page: str, **parameters: str | None) -> str:
    return text

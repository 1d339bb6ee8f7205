"""Puts the shared HTML, its media and its links on a Streamlit page."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from urllib.parse import urlencode
from uuid import uuid4

import streamlit as st
from streamlit import runtime

from worldatlas_app import results
from worldatlas_assets.exchange.spreadsheet import to_csv
from worldatlas_assets.presentation import markup
from worldatlas_assets.presentation.clips import Media
from worldatlas_assets.presentation.previews import Previews

CARRIED = ("revision", "suite", "style", "category", "metric", "common")
"""The choices that hold from one page to the next."""


class Served(Media):
    def __init__(self) -> None:
        super().__init__(Previews(results.workspace(), results.workspace() / "cache" / "previews"))

    def address(self, content: Path | bytes) -> str:
        data, kind = (content, "image/jpeg") if isinstance(content, bytes) else (str(content), "video/mp4")
        return f".{runtime.get_instance().media_file_mgr.add(data, kind, uuid4().hex)}"


def put(*pieces: str) -> None:
    if any(pieces):
        st.html(markup.box("stack", *pieces))


def carried() -> dict[str, str]:
    return {name: value for name, value in st.query_params.items() if name in CARRIED}


def choices() -> dict[str, str]:
    """All that decides this view, whether it was asked for or is a default."""
    return {name: value for name, value in (carried() | st.session_state.shown).items() if value}


def link(text: str, page: str, **parameters: str | None) -> str:
    """To another page, under this one's revision, suite and filters."""
    kept = {name: value for name, value in choices().items() if name in CARRIED}
    query = urlencode({name: value for name, value in (kept | parameters).items() if value is not None})
    return markup.html('<a href="./{}?{}">{}</a>', page, query, text)


def download(name: str, headers: Sequence[str], rows: Callable[[], Iterable[Sequence[object]]]) -> None:
    st.download_button("Download CSV", lambda: to_csv(headers, rows()), name, "text/csv", on_click="ignore")

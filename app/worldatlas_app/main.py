"""The script that Streamlit runs on every interaction."""

import json
from pathlib import Path
from urllib.parse import urlencode

import streamlit as st

from metric_impl.errors import CannotRun
from worldatlas_app import results
from worldatlas_app.page import carried, choices, put
from worldatlas_app.views import case, compare, health, leaderboard, metrics, pairs
from worldatlas_assets.presentation import ICON, SCRIPT, STYLE, about, markup

VIEWS = {
    "Leaderboard": leaderboard.show,
    "Pairs": pairs.show,
    "Case": case.show,
    "Compare": compare.show,
    "Health": health.show,
    "Metrics": metrics.show,
}
OWN_STYLE = (Path(__file__).parent / "static" / "app.css").read_text(encoding="utf-8")


@st.fragment(run_every=2)
def follow_new_results(shown: str | None, locked_out: bool) -> None:
    if results.identity() != shown or (locked_out and results.readable()):
        if st.session_state.get("on_newest"):
            st.query_params.pop("revision", None)
        st.rerun()


def navigation(pages: list[st.Page]) -> None:
    """Streamlit's own would drop the revision and the filters."""
    with st.container(key="navigation", horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(markup.BRAND, width="content")
        for target in pages:
            st.page_link(target, query_params=carried())


def pinning(page: st.Page) -> str:
    """A script that writes the defaults into the address, so that a copy shows the same after the next run.

    Through st.query_params each would be one more step for the Back button.
    """
    return f"history.replaceState({{}}, '', {json.dumps(f'./{page.url_path}?{urlencode(choices())}')})"


# The default page has no path, so /leaderboard is a second one.
home = st.Page(leaderboard.show, title="Leaderboard", url_path="home", default=True)
pages = [st.Page(show, title=title, url_path=title.lower()) for title, show in VIEWS.items()]
page = st.navigation([home, *pages], position="hidden")
st.set_page_config(f"{page.title} · WorldAtlas", str(ICON), layout="wide")
st.html(f"<style>{STYLE}{OWN_STYLE}</style>")
navigation([page if page.title == home.title else home, *pages[1:]])
st.session_state.shown = {}
identity, locked_out, pin = results.identity(), False, ""
try:
    page.run()
    pin = pinning(page)
except CannotRun as problem:
    put(markup.empty("Nothing to show yet", str(problem)))
    locked_out = not results.readable()
# The last thing drawn, so tests and the benchmark wait for it.
footer = markup.html('<div class="wa-footer" data-page="{}">{}</div>', page.title, about.FOOTER)
st.html(f"{footer}<script>{pin};\n{SCRIPT}</script>", unsafe_allow_javascript=True)
follow_new_results(identity, locked_out)

"""The script that Streamlit runs on every interaction."""

from pathlib import Path

import streamlit as st

from metric_impl.errors import CannotRun
from worldatlas_app import markup, results
from worldatlas_app.views import case, compare, health, leaderboard, metrics, pairs

HERE = Path(__file__).parent
PAGES = {
    "Leaderboard": leaderboard.show,
    "Pairs": pairs.show,
    "Case": case.show,
    "Compare": compare.show,
    "Health": health.show,
    "Metrics": metrics.show,
}


@st.fragment(run_every=2)
def follow_new_results(shown: str | None) -> None:
    if results.identity() != shown:
        st.rerun()


page = st.navigation(
    [st.Page(show, title=title, url_path=title.lower()) for title, show in PAGES.items()], position="top"
)
st.set_page_config(f"{page.title} · WorldAtlas", str(HERE / "static" / "icon.svg"), layout="wide")
st.logo(str(HERE / "static" / "logo.svg"), size="large")
st.html(HERE / "static" / "style.css")
identity = results.identity()
try:
    page.run()
except CannotRun as problem:
    markup.empty("Nothing to show yet", str(problem))
markup.footer(page.title)
follow_new_results(identity)

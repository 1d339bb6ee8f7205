"""Shows inputs and videos, and plays several in step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import streamlit as st

from metric_impl.errors import Unscored
from worldatlas_app import markup, previews
from worldatlas_app.results import Row

CONTROLS = (
    '<p><button></button><input type="range" step="any" value="0" aria-label="Time"><output></output></p>'
)
STYLE = """
p { align-items: center; display: flex; gap: 1rem; margin: 0; }
button { background: none; border: 1px solid var(--st-border-color); border-radius: 8px; color: inherit;
    cursor: pointer; font: inherit; padding: 0.3rem 0; width: 5rem; }
input { accent-color: var(--st-primary-color); flex: 1; min-width: 0; }
output { font-variant-numeric: tabular-nums; opacity: 0.7; white-space: nowrap; }
"""
SCRIPT = (Path(__file__).parent / "static" / "player.js").read_text(encoding="utf-8")


@contextmanager
def in_step(key: str) -> Iterator[None]:
    """The videos shown in this block share one clock and one set of controls."""
    with st.container(key=key):
        yield
        controls = st.components.v2.component("in_step", html=CONTROLS, css=STYLE, js=SCRIPT)
        controls(data=key, key=f"controls_{key}")


def show_clip(make: Callable[[], Path], description: str) -> None:
    try:
        st.video(make(), muted=True, alt=description)
    except (Unscored, OSError) as problem:
        markup.empty("Cannot show this video", str(problem))


def show_video(video: Row | None) -> None:
    if video is None:
        markup.empty("No video", "This model has none for this case.")
    else:
        show_clip(partial(previews.playable, video), "Generated video")


def show_input(case: Row) -> None:
    if case["input_path"] is None:
        markup.empty("No input", "The manifest names no input image for this case.")
        return
    try:
        st.image(previews.input_picture(case), width="stretch", output_format="JPEG")
    except (Unscored, OSError) as problem:
        markup.empty("Cannot show the input", str(problem))

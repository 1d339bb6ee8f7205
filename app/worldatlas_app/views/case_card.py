"""A case's input, name, scene and prompt, as the Pairs and Case pages show them."""

from collections.abc import Iterable

import streamlit as st
from markupsafe import Markup

from worldatlas_app import markup, player
from worldatlas_app.results import Row

STRATA = ("style", "motion_category", "environment", "scene")


def show_case(case: Row, heading: str, chips: Iterable[str] = ()) -> None:
    scene = " / ".join(case[name] for name in STRATA if case[name])
    facts = [f"Suite: {case['suite']}", *([f"Scene: {scene}"] if scene else [])]
    prompt = Markup('<p class="wa-muted">This case has no prompt.</p>')
    if case["prompt"]:
        prompt = Markup('<blockquote>{}</blockquote><p class="wa-muted">Prompt source: {}</p>').format(
            case["prompt"], case["prompt_source"] or "unknown"
        )
    picture, text = st.columns([1, 4], gap="medium")
    with picture:
        player.show_input(case)
    with text:
        labels = markup.joined([*chips, *map(markup.chip, facts)])
        markup.show('<div class="wa-card"><h2>{}</h2>{}{}</div>', heading, labels, prompt)

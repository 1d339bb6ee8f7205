"""What each metric measures, and how models are ranked."""

import streamlit as st

from metric_impl.registry import load_registry
from worldatlas_app import markup
from worldatlas_assets.results.rankings import MIN_COVERAGE
from worldatlas_assets.results.rankings.figures import percent

RANKING = {
    "Means": "A metric's mean is over its scored cases. A dimension is the mean of its metrics, and "
    "overall is the mean of the dimensions. Neither can be compared with upstream's dimensions.",
    "Coverage": f"The share of applicable cases that were scored. A model under {percent(MIN_COVERAGE)} on "
    "any metric that a board needs is listed there but unranked.",
    "Ranks": "Failed and missing cases earn nothing towards a rank, so dropping hard cases never pays.",
    "Intervals": "A seeded bootstrap over cases, widened where they are few. Neighbours are compared case by "
    "case, so two models can be told apart even where their intervals overlap.",
}


def show() -> None:
    markup.title("Metrics", "What each score measures, and what it does not.")
    metrics = list(load_registry().metrics.values())
    for start in range(0, len(metrics), 2):
        for column, metric in zip(st.columns(2, border=True), metrics[start : start + 2], strict=False):
            chips = [markup.chip(metric.name), markup.chip(f"Raw unit: {metric.unit}")]
            if metric.in_pixels_per_frame:
                chips.append(markup.chip("Depends on resolution and frame rate", "bad"))
            with column:
                card = '<div class="wa-card"><h2>{}</h2>{}<p>{}</p></div>'
                markup.show(card, metric.title, markup.joined(chips), metric.summary)
    markup.section("How models are ranked")
    paragraphs = (markup.joined([markup.bold(f"{name}. "), text]) for name, text in RANKING.items())
    for paragraph in paragraphs:
        markup.show("<div>{}</div>", paragraph)

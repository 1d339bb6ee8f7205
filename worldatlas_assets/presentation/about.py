"""What the metrics measure, how models are ranked, and what produced a revision."""

import json
from collections.abc import Iterable

from markupsafe import Markup

from worldatlas_assets.figures import percent
from worldatlas_assets.presentation import markup
from worldatlas_assets.presentation.records import Records
from worldatlas_assets.rankings import MIN_COVERAGE, notes
from worldatlas_assets.rankings.grid import GridMetric
from worldatlas_assets.rankings.revisions import RevisionSummary

INTRODUCTION = "What each score measures, and what it does not."
FOOTER = "WorldAtlas · Scores run from 0 to 1."
RANKING = {
    "Means": "A model's seeds are averaged within each case, and a metric's mean is over its scored cases. "
    "A dimension is the mean of its metrics, and Overall is the mean of the dimensions. "
    "Neither can be compared with the upstream benchmark's dimensions.",
    "Coverage": f"The share of applicable cases that were scored. A model under {percent(MIN_COVERAGE)} on "
    "any metric that a board needs is listed there but unranked.",
    "Ranks": "Failed and missing cases earn nothing towards a rank, so dropping hard cases never pays. "
    "A reference row, such as real footage, stands beside the ranks and takes none.",
    "Intervals": "A seeded bootstrap over cases, widened where they are few. Models are compared case by "
    "case, so two can be told apart even where their intervals overlap.",
}


def not_official(revision: RevisionSummary) -> str:
    synthetic = " The demo's clips are drawn by code, not by real models." if revision.synthetic else ""
    return markup.without_folders(notes.not_official(revision)) + synthetic


def official_banner(revision: RevisionSummary, official: bool) -> str:
    return "" if official else markup.banner(not_official(revision))


def describe(revision: RevisionSummary) -> str:
    kind = "current" if revision.is_current else "imported" if revision.imported else "past"
    return f"{revision.name} ({kind})"


def metric_cards(metrics: Iterable[GridMetric]) -> Markup:
    def card(metric: GridMetric) -> Markup:
        chips = [
            markup.chip(metric.name),
            metric.unit and markup.chip(f"Raw unit: {metric.unit}"),
            "" if metric.in_overall else markup.chip("Outside Overall"),
            markup.chip("Depends on resolution and frame rate", "bad") if metric.in_pixels_per_frame else "",
        ]
        text = "<h2>{}</h2>{}<p>{}</p><small>{}</small>"
        return markup.box(
            "card",
            markup.html(text, metric.title, markup.joined(chips), metric.summary, notes.direction(metric)),
        )

    return markup.box("cards", *map(card, metrics))


def ranking() -> list[Markup]:
    paragraphs = (markup.html("<p><b>{}.</b> {}</p>", *paragraph) for paragraph in RANKING.items())
    return [markup.section("How models are ranked"), markup.box("prose", *paragraphs)]


def protocol(records: Records) -> list[Markup]:
    [row] = records.of("protocols", "parameters, weights, versions")
    parameters, weights, versions = (json.loads(value or "{}") for value in row.values())
    published = f"first published {records.revision.first_published_at:%Y-%m-%d %H:%M} UTC"
    pieces = [markup.section("Protocol", f"Revision {records.revision.name}, {published}.")]
    if weights:
        digests = ([name, digest or "absent"] for name, digest in weights.items())
        pieces.append(markup.facts(["Checkpoint", "SHA-256"], digests))
    if versions:
        used = ([name, ", ".join(each)] for name, each in versions.items())
        pieces.append(markup.facts(["Software", "Version"], used))
    if parameters:
        pieces.append(markup.folded("Parameters", markup.facts(["Key", "Value"], parameters.items())))
    return pieces

"""The widest verified gaps between two models on one case."""

import json

import streamlit as st

from metric_impl.registry import load_registry
from worldatlas_app import markup, player, results
from worldatlas_app.controls import Controls, official_banner, published
from worldatlas_app.results import Row
from worldatlas_app.views.case_card import show_case
from worldatlas_assets.results.rankings.figures import number
from worldatlas_assets.results.rankings.notes import UNLIKE_FORMATS

SIDES = {"high": "Higher score", "low": "Lower score"}


def show() -> None:
    markup.title("Pairs", "Two models, one input: the cases where a metric separates them most.")
    revision = published()[0]
    pairs = results.rows("SELECT * FROM pairs ORDER BY metric, position")
    if not pairs:
        markup.empty(
            "No verified pairs",
            "A pair needs two models with different scores on one case, and both first frames must match "
            "the case's input image. Imported results have no videos, so they give none.",
        )
        return
    controls = Controls()
    with_pairs = {pair["suite"] for pair in pairs}
    suite = controls.pick(
        "Suite", "suite", [name for name in results.suites(revision.name) if name in with_pairs]
    )
    metrics = sorted({pair["metric"] for pair in pairs if pair["suite"] == suite})
    metric = controls.pick("Metric", "metric", metrics, markup.title_of)
    by_case = {
        pair["sample_id"]: pair for pair in pairs if (pair["suite"], pair["metric"]) == (suite, metric)
    }
    sample_id = controls.pick(
        "Pair", "case", list(by_case), lambda name: f"gap {by_case[name]['gap']:.3f} · {name}"
    )
    official_banner(revision, by_case[sample_id]["official"])
    _pair(by_case[sample_id])


def _pair(pair: Row) -> None:
    suite, sample_id, metric = pair["suite"], pair["sample_id"], pair["metric"]
    case, videos = results.case(suite, sample_id), results.videos(suite, sample_id)
    heading = markup.link(sample_id, "case", suite=suite, case=sample_id, model=pair["high_model"])
    show_case(case, heading, [markup.chip("Input verified", "good"), markup.chip(f"Gap {pair['gap']:.4f}")])

    unit = markup.unit_of(metric)
    with player.in_step("pair"):
        for column, (side, label) in zip(st.columns(2, gap="medium"), SIDES.items(), strict=True):
            model = pair[f"{side}_model"]
            with column:
                remark = f"{label} · raw {pair[f'{side}_raw']:.3f} {unit}"
                markup.label(model, remark, number(pair[f"{side}_normalized"], ".4f"))
                player.show_video(videos.get(model))

    shown = [videos[name] for side in SIDES if (name := pair[f"{side}_model"]) in videos]
    unlike = len({(video["width"], video["height"], video["fps"]) for video in shown}) > 1
    markup.notes(
        [
            markup.bold("Higher and lower compare this metric only, not which video is better."),
            *(
                [f"{UNLIKE_FORMATS}."]
                if unlike
                and metric in load_registry().metrics
                and load_registry().metrics[metric].in_pixels_per_frame
                else []
            ),
            "Both first frames passed geometric matching against the input shown.",
        ]
    )
    with st.expander("Match evidence"):
        matches = json.loads(pair["verification"])
        names = dict.fromkeys(name for side in SIDES for name in matches[side])
        markup.table(
            ["", *(pair[f"{side}_model"] for side in SIDES)],
            ([markup.title_of(name), *(matches[side].get(name) for side in SIDES)] for name in names),
        )

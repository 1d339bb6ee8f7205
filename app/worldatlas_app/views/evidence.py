"""One video's evidence as pictures."""

import json
from typing import Any

import numpy as np
import streamlit as st
from markupsafe import Markup

from metric_impl.errors import Unscored
from metric_impl.evidence import Evidence
from metric_impl.passes.motion.pictures import speeds_from_bytes
from worldatlas_app import charts, markup, pictures, player, previews, results
from worldatlas_app.results import Row
from worldatlas_assets.store.evidence import EvidenceStore

DETAILS = """SELECT details FROM scores
    WHERE model = ? AND suite = ? AND sample_id = ? AND metric = ? AND status = 'scored'"""


def show_evidence(video: Row, scores: list[Row]) -> None:
    unscored: dict[str, list[str]] = {}
    for row in scores:
        if row["message"]:
            unscored.setdefault(row["message"], []).append(markup.title_of(row["metric"]))
    markup.notes(
        markup.joined([markup.bold(f"{', '.join(names)}: "), text]) for text, names in unscored.items()
    )

    keys = json.loads(video["evidence"] or "{}")
    store = EvidenceStore(results.workspace())
    stored = {stage: store.read(stage, key) for stage, key in keys.items() if key}
    found = {stage: record for stage, record in stored.items() if isinstance(record, Evidence)}
    if found.keys() & {"flow", "masks"}:
        with player.in_step("evidence"):
            left, right = st.columns(2, gap="large")
            if "flow" in found:
                with left:
                    _flow(video, found["flow"], keys["flow"])
            if "masks" in found:
                with right:
                    _masks(video, found["masks"], keys["masks"])
    left, right = st.columns(2, gap="large")
    if "flow" in found:
        with left:
            _medians(found["flow"])
    if "contrast" in found:
        with right:
            _maxima(found["contrast"])
    left, right = st.columns(2, gap="large")
    if "tracks" in found:
        with left:
            _tracks(video, found["tracks"])
    if "phyfps" in found:
        with right:
            _phyfps(video, found["phyfps"])
    if not found and not unscored:
        markup.empty("No evidence is stored for this video", "`worldatlas run` computes what is absent.")


def _details(video: Row, metric: str) -> dict[str, Any]:
    rows = results.rows(DETAILS, video["model"], video["suite"], video["sample_id"], metric)
    return dict(json.loads(rows[0]["details"])) if rows else {}


def _flow(video: Row, flow: Evidence, key: str) -> None:
    markup.label("Flow per frame pair", "Speed in pixels per frame, on one scale for every video.")
    player.show_clip(
        lambda: previews.drawn(f"flow-{key}", video, lambda: pictures.flow_frames(flow)), "Flow speed"
    )
    colours = ", ".join(f"rgb({red}, {green}, {blue})" for red, green, blue in pictures.SPEED_COLOURS[::15])
    ticks = speeds_from_bytes(np.linspace(0, 255, 5).round().astype(np.uint8))
    markup.show(
        '<div class="wa-scale" style="background: linear-gradient(90deg, {})"></div>'
        '<div class="wa-label wa-muted">{}</div>',
        colours,
        markup.joined(Markup("<span>{:.0f}</span>").format(speed) for speed in ticks),
    )


def _masks(video: Row, masks: Evidence, key: str) -> None:
    markup.label(
        "Propagated mask", "The foreground that SAM 2.1 followed from the first frame, before dilation."
    )
    player.show_clip(
        lambda: previews.drawn(
            f"masks-{key}", video, lambda: pictures.mask_frames(masks, previews.open_scored(video))
        ),
        "Mask over the video",
    )


def _medians(flow: Evidence) -> None:
    medians = flow.facts["pair_medians"]
    markup.label("Median speed", "Motion magnitude is the mean of this line.")
    charts.lines({"Median of all pixels": medians}, range(len(medians)), "Frame pair", "px/frame")


def _maxima(contrast: Evidence) -> None:
    inside, outside = contrast.facts["foreground_max"], contrast.facts["background_max"]
    skipped = [index for index, value in enumerate(inside) if value is None]
    remark = (
        f" Skipped pairs are shaded: {len(skipped)} of {len(inside)}." if skipped else " No pair was skipped."
    )
    markup.label(
        "Foreground against background", f"Motion accuracy is the mean gap between the lines.{remark}"
    )
    series = {"Fastest in the foreground": inside, "Fastest in the background": outside}
    charts.lines(series, range(len(inside)), "Frame pair", "px/frame", marked=skipped)


def _tracks(video: Row, tracks: Evidence) -> None:
    count = len(tracks.arrays["tracks"])
    markup.label(
        "Tracks against their reconstruction",
        f"{count} held-out points: tracked in blue, reconstructed in orange.",
    )
    try:
        st.image(
            pictures.track_picture(tracks, previews.open_scored(video)), width="stretch", output_format="JPEG"
        )
    except (Unscored, OSError) as problem:
        markup.empty("Cannot show this video", str(problem))
    if jaccards := _details(video, "trajan").get("jaccard_by_threshold"):
        headers = ["Within", *(f"{pixels} px" for pixels in jaccards)]
        markup.table(
            headers, [["Jaccard", *map(markup.shaded, jaccards.values())]], right=range(1, len(headers))
        )


def _phyfps(video: Row, phyfps: Evidence) -> None:
    rates = (np.exp(phyfps.facts["window_log_fps"]) / phyfps.facts["stretch_factor"]).tolist()
    details = _details(video, "physical_fps_error")
    series = {"Physical FPS": details.get("window_phyfps", rates)}
    if nominal := details.get("nominal_fps", video["fps"]):
        series[f"FPS of the {details.get('fps_source', 'container')}"] = [nominal] * len(rates)
    stretched = " The clip is shorter than a window and was stretched." if details.get("stretched") else ""
    markup.label(
        "Physical FPS per window",
        f"The frame rate that the motion implies, against the declared one.{stretched}",
    )
    charts.lines(series, phyfps.facts["window_starts"], "First frame of the window", "fps")

"""One video's evidence as pictures."""

import json
from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import streamlit as st

from metric_impl.evidence import Evidence
from metric_impl.passes.motion.pictures import speeds_from_bytes
from worldatlas_app import charts, pictures, results
from worldatlas_app.page import put
from worldatlas_assets.results.presentation import clips, markup
from worldatlas_assets.results.presentation.charts import shaded
from worldatlas_assets.results.presentation.clips import Media
from worldatlas_assets.results.presentation.records import Records, Row
from worldatlas_assets.store.evidence import EvidenceStore

# The stages that have pictures of their own, with the series that those show. Any other series is a line.
PICTURED = {
    "flow": ["pair_medians"],
    "masks": [],
    "contrast": ["foreground_max", "background_max", "foreground_fractions"],
    "tracks": [],
    "phyfps": ["window_phyfps"],
}


def show_evidence(records: Records, video: Row, media: Media) -> None:
    keys, store = json.loads(video["evidence"] or "{}"), EvidenceStore(results.workspace())
    stored = {stage: store.read(stage, keys[stage]) for stage in PICTURED if keys.get(stage)}
    found = {stage: record for stage, record in stored.items() if isinstance(record, Evidence)}
    this = {key: video[key] for key in ("model", "suite", "sample_id", "seed")}
    scored = records.of("score_history", "metric, details", status="scored", **this)
    details = {row["metric"]: json.loads(row["details"] or "{}") for row in scored}

    moving = {"flow": _flow, "masks": _masks}
    tiles = [
        tile(video, found[stage], keys[stage], media) for stage, tile in moving.items() if stage in found
    ]
    put(clips.side_by_side(tiles) if tiles else "")
    still: dict[str, Callable[[Evidence], None]] = {
        "flow": _medians,
        "contrast": _maxima,
        "tracks": partial(_tracks, video, details.get("trajan", {}), media),
        "phyfps": partial(_phyfps, video, details.get("physical_fps_error", {})),
    }
    panels = [partial(draw, found[stage]) for stage, draw in still.items() if stage in found]
    metrics = {row["metric"]: row for row in records.of("metrics")}
    values = records.of("frame_value_history", "metric, series, frame, value", "ALL", **this)
    for (metric, series), rows in groupby(values, lambda row: (row["metric"], row["series"])):
        if (stage := metrics[metric]["stage"]) not in found or series not in PICTURED[stage]:
            panels.append(partial(_series, metrics[metric]["title"], series, list(rows)))
    for at in range(0, len(panels), 2):
        for column, panel in zip(st.columns(2, gap="large"), panels[at : at + 2], strict=False):
            with column:
                panel()
    if not found and not panels:
        put(markup.empty("No evidence is stored for this video", "`worldatlas run` computes what is absent."))


def _series(title: str, series: str, rows: list[Row]) -> None:
    put(markup.label(f"{title}: {series.replace('_', ' ')}", "Along the clip."))
    charts.lines({series: [row["value"] for row in rows]}, [row["frame"] for row in rows], "Frame", series)


def _flow(video: Row, flow: Evidence, key: str, media: Media) -> str:
    colours = ", ".join(f"rgb({red}, {green}, {blue})" for red, green, blue in pictures.SPEED_COLOURS[::15])
    ticks = speeds_from_bytes(np.linspace(0, 255, 5).round().astype(np.uint8))
    return clips.tile(
        markup.label("Flow per frame pair", "Speed in pixels per frame, on one scale for every video."),
        media.clip(
            lambda: media.previews.drawn(video, f"flow {key}", lambda _: pictures.flow_frames(flow)),
            "Flow speed",
        ),
        markup.html('<div class="wa-scale" style="background: linear-gradient(90deg, {})"></div>', colours),
        markup.box("label", *(markup.html("<small>{:.0f}</small>", speed) for speed in ticks)),
    )


def _masks(video: Row, masks: Evidence, key: str, media: Media) -> str:
    return clips.tile(
        markup.label(
            "Propagated mask", "The foreground that SAM 2.1 followed from the first frame, before dilation."
        ),
        media.clip(
            lambda: media.previews.drawn(video, f"masks {key}", partial(pictures.mask_frames, masks)),
            "Mask over the video",
        ),
    )


def _medians(flow: Evidence) -> None:
    medians = flow.facts["pair_medians"]
    put(markup.label("Median speed", "Motion magnitude is the mean of this line."))
    charts.lines({"Median of all pixels": medians}, range(len(medians)), "Frame pair", "px/frame")


def _maxima(contrast: Evidence) -> None:
    inside, outside = contrast.facts["foreground_max"], contrast.facts["background_max"]
    skipped = [index for index, value in enumerate(inside) if value is None]
    remark = (
        f" Skipped pairs are shaded: {len(skipped)} of {len(inside)}." if skipped else " No pair was skipped."
    )
    put(
        markup.label(
            "Foreground against background", f"Motion accuracy is the mean gap between the lines.{remark}"
        )
    )
    series = {"Fastest in the foreground": inside, "Fastest in the background": outside}
    charts.lines(series, range(len(inside)), "Frame pair", "px/frame", marked=skipped)


def _tracks(video: Row, details: dict[str, Any], media: Media, tracks: Evidence) -> None:
    remark = f"{len(tracks.arrays['tracks'])} held-out points: tracked in blue, reconstructed in orange."
    put(
        markup.label("Tracks against their reconstruction", remark),
        media.picture(lambda: pictures.track_picture(tracks, media.previews.open(video)), "Tracks"),
    )
    if jaccards := details.get("jaccard_by_threshold"):
        headers = ["Within", *(f"{pixels} px" for pixels in jaccards)]
        put(
            markup.table(
                headers, [["Jaccard", *map(shaded, jaccards.values())]], right=range(1, len(headers))
            )
        )


def _phyfps(video: Row, details: dict[str, Any], phyfps: Evidence) -> None:
    rates = (np.exp(phyfps.facts["window_log_fps"]) / phyfps.facts["stretch_factor"]).tolist()
    series = {"Physical FPS": details.get("window_phyfps", rates)}
    if nominal := details.get("nominal_fps", video["fps"]):
        series[f"FPS of the {details.get('fps_source', 'container')}"] = [nominal] * len(rates)
    stretched = " The clip is shorter than a window and was stretched." if details.get("stretched") else ""
    remark = f"The frame rate that the motion implies, against the declared one.{stretched}"
    put(markup.label("Physical FPS per window", remark))
    charts.lines(series, phyfps.facts["window_starts"], "First frame of the window", "fps")

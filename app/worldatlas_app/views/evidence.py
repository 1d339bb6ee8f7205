"""One video's evidence as pictures."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from metric_impl.evidence import Evidence
from metric_impl.passes.fair.records import FASTEST_SHOWN
from metric_impl.passes.motion.pictures import speeds_from_bytes
from worldatlas_app import charts, pictures, results
from worldatlas_app.views.fair import Panel, fair_panels
from worldatlas_assets.presentation import clips, markup
from worldatlas_assets.presentation.charts import shaded
from worldatlas_assets.presentation.clips import Media
from worldatlas_assets.presentation.records import Records, Row
from worldatlas_assets.store.evidence import EvidenceStore

# The stages that have pictures of their own, with the series that those show. Any other series is a line.
PICTURED = {
    "flow": ["pair_medians"],
    "masks": [],
    "contrast": ["foreground_max", "background_max", "foreground_fractions"],
    "tracks": [],
    "phyfps": ["window_phyfps"],
    "speed": ["speeds"],
    "salience": ["saliences", "subject_speeds", "background_speeds", "subject_fractions"],
}


def evidence(records: Records, video: Row, media: Media) -> str:
    keys, store = json.loads(video["evidence"] or "{}"), EvidenceStore(results.workspace())
    stored = {stage: store.read(stage, keys[stage]) for stage in PICTURED if keys.get(stage)}
    found = {stage: record for stage, record in stored.items() if isinstance(record, Evidence)}
    this = {key: video[key] for key in ("model", "suite", "sample_id", "seed")}
    scored = records.of("score_history", "metric, details", status="scored", **this)
    details = {row["metric"]: json.loads(row["details"] or "{}") for row in scored}

    moving = {"flow": _flow, "masks": _masks, "salience": _subject, "speed": _counted}
    tiles = [
        tile(video, found[stage], keys[stage], media)
        for stage, tile in moving.items()
        if stage in found and found[stage].arrays
    ]
    still: dict[str, Callable[[Evidence], Panel]] = {
        "flow": _medians,
        "contrast": _maxima,
        "tracks": partial(_tracks, video, details.get("trajan", {}), media),
        "phyfps": partial(_phyfps, video, details.get("physical_fps_error", {})),
    }
    panels = [draw(found[stage]) for stage, draw in still.items() if stage in found]
    panels += fair_panels(details)
    metrics = {row["metric"]: row for row in records.of("metrics")}
    values = records.of("frame_value_history", "metric, series, frame, value", "ALL", **this)
    for (metric, series), rows in groupby(values, lambda row: (row["metric"], row["series"])):
        stage = metrics[metric]["stage"]
        drawn = stage in found or "durations" in details.get(metric, {})
        if not drawn or series not in PICTURED.get(stage, ()):
            panels.append(_series(metrics[metric]["title"], series.replace("_", " "), list(rows)))
    if not tiles and not panels:
        return markup.empty(
            "No evidence is stored for this video", "`worldatlas run` computes what is absent."
        )
    framed = (markup.box("stack", markup.label(title, remark), body) for title, remark, body in panels)
    return markup.joined([clips.side_by_side(tiles) if tiles else "", markup.box("panels", *framed)])


def _series(title: str, series: str, rows: list[Row]) -> Panel:
    line = charts.lines(
        {series: [row["value"] for row in rows]}, [row["frame"] for row in rows], "Frame", series
    )
    return f"{title}: {series}", "Along the clip.", line


def _flow(video: Row, flow: Evidence, key: str, media: Media) -> str:
    ticks = speeds_from_bytes(np.linspace(0, 255, 5).round().astype(np.uint8))
    return clips.tile(
        markup.label("Flow per frame pair", "Speed in pixels per frame, on one scale for every video."),
        media.clip(
            lambda: media.previews.drawn(video, f"flow {key}", lambda _: pictures.flow_frames(flow)),
            "Flow speed",
        ),
        *_scale(f"{speed:.0f}" for speed in ticks),
    )


def _counted(video: Row, speed: Evidence, key: str, media: Media) -> str:
    return clips.tile(
        markup.label("Counted motion", "Speed in short sides a second. What is grey earns nothing."),
        media.clip(
            lambda: media.previews.drawn(video, f"speed {key}", partial(pictures.counted_frames, speed)),
            "Counted motion",
        ),
        *_scale(f"{FASTEST_SHOWN * share**2:.2g}" for share in np.linspace(0, 1, 5)),
    )


def _scale(ticks: Iterable[str]) -> list[str]:
    colours = ", ".join(f"rgb({red}, {green}, {blue})" for red, green, blue in pictures.SPEED_COLOURS[::15])
    return [
        markup.html('<div class="wa-scale" style="background: linear-gradient(90deg, {})"></div>', colours),
        markup.box("label", *(markup.html("<small>{}</small>", tick) for tick in ticks)),
    ]


def _subject(video: Row, salience: Evidence, key: str, media: Media) -> str:
    return clips.tile(
        markup.label("Tracked subject", "If this is not the subject, mend the case's mask."),
        media.clip(
            lambda: media.previews.drawn(
                video, f"salience {key}", partial(pictures.subject_frames, salience)
            ),
            "Tracked subject",
        ),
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


def _medians(flow: Evidence) -> Panel:
    medians = flow.facts["pair_medians"]
    line = charts.lines({"Median of all pixels": medians}, range(len(medians)), "Frame pair", "px/frame")
    return "Median speed", "Motion magnitude is the mean of this line.", line


def _maxima(contrast: Evidence) -> Panel:
    inside, outside = contrast.facts["foreground_max"], contrast.facts["background_max"]
    skipped = [index for index, value in enumerate(inside) if value is None]
    remark = (
        f"Skipped pairs are shaded: {len(skipped)} of {len(inside)}." if skipped else "No pair was skipped."
    )
    series = {"Fastest in the foreground": inside, "Fastest in the background": outside}
    return (
        "Foreground against background",
        f"Motion accuracy is the mean gap between the lines. {remark}",
        charts.lines(series, range(len(inside)), "Frame pair", "px/frame", marked=skipped),
    )


def _tracks(video: Row, details: dict[str, Any], media: Media, tracks: Evidence) -> Panel:
    remark = f"{len(tracks.arrays['tracks'])} held-out points: tracked in blue, reconstructed in orange."
    body = media.picture(lambda: pictures.track_picture(tracks, media.previews.open(video)), "Tracks")
    if jaccards := details.get("jaccard_by_threshold"):
        headers = ["Within", *(f"{pixels} px" for pixels in jaccards)]
        body += markup.table(headers, [["Jaccard", *map(shaded, jaccards.values())]], range(1, len(headers)))
    return "Tracks against their reconstruction", remark, body


def _phyfps(video: Row, details: dict[str, Any], phyfps: Evidence) -> Panel:
    rates = (np.exp(phyfps.facts["window_log_fps"]) / phyfps.facts["stretch_factor"]).tolist()
    series = {"Physical FPS": details.get("window_phyfps", rates)}
    if nominal := details.get("nominal_fps", video["fps"]):
        series[f"FPS of the {details.get('fps_source', 'container')}"] = [nominal] * len(rates)
    stretched = " The clip is shorter than a window and was stretched." if details.get("stretched") else ""
    return (
        "Physical FPS per window",
        f"The frame rate that the motion implies, against the declared one.{stretched}",
        charts.lines(series, phyfps.facts["window_starts"], "First frame of the window", "fps"),
    )

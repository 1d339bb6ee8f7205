"""The widest verified gaps between two models on one case."""

import json
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from worldatlas_assets.figures import number
from worldatlas_assets.presentation import clips, markup
from worldatlas_assets.presentation.markup import Link
from worldatlas_assets.presentation.records import Records, Row
from worldatlas_assets.rankings import Grid, notes
from worldatlas_assets.rankings.grid import GridMetric

INTRODUCTION = "Two models, one input: the cases where a metric separates them most."
ONE_METRIC = "Higher and lower compare this metric only, not which video is better."
SIDES = {"high": "Higher score", "low": "Lower score"}


class Pair(NamedTuple):
    row: Row
    metric: GridMetric
    case: Row
    videos: dict[str, Row]
    """By side, like the next."""
    flags: dict[str, list[str] | None]

    @classmethod
    def load(cls, records: Records, row: Row, metric: GridMetric) -> Pair:
        case = {"suite": row["suite"], "sample_id": row["sample_id"]}
        entries = {side: (row[f"{side}_model"], row[f"{side}_seed"]) for side in SIDES}
        videos = records.videos(**case)
        scores = records.of("score_history", "model, seed, flags", metric=metric.name, **case)
        flags = {(score["model"], score["seed"]): score["flags"] for score in scores}
        return cls(
            row,
            metric,
            records.case(**case),
            {side: videos[entry] for side, entry in entries.items() if entry in videos},
            {side: flags.get(entry) for side, entry in entries.items()},
        )


def by_metric(records: Records, grid: Grid) -> list[tuple[GridMetric, list[Row]]]:
    """Those with pairs first."""
    rows = records.of("pair_history", order="position", suite=grid.suite)
    found = ((metric, [row for row in rows if row["metric"] == metric.name]) for metric in grid.metrics)
    return sorted(found, key=lambda entry: not entry[1])


def none_because(records: Records, grid: Grid, metric: GridMetric) -> Markup:
    scores = grid.scores[grid.metrics.index(metric)]
    [cases] = records.of("case_history", "count(input_sha256) AS inputs", "ALL", suite=grid.suite)
    if records.revision.imported:
        why = "Imported results have no videos."
    elif not ((~np.isnan(scores)).sum(axis=0) > 1).any():
        why = "No case has a score from two models."
    elif not (np.fmax.reduce(scores) > np.fmin.reduce(scores)).any():
        why = "The models have the same score on every case."
    elif not cases["inputs"]:
        why = "No case has an input image, so nothing shows that two videos start alike."
    else:
        why = (
            "Where the scores differ, no two videos passed the checks: each must start from the case's input "
            "image and, for a metric of tempo, visibly move."
        )
    return markup.empty(f"No verified pairs for {metric.title}", why)


def card(pair: Pair, media: clips.Media, link: Link = markup.unlinked, named: bool = True) -> Markup:
    row = pair.row
    where = {"case": row["sample_id"], "metric": row["metric"], "a": row["high_model"], "b": row["low_model"]}

    def tile(side: str) -> Markup:
        model, seed = row[f"{side}_model"], row[f"{side}_seed"]
        raw = f"raw {number(row[f'{side}_raw'])} {pair.metric.unit}"
        remarks = [SIDES[side], raw, *([] if seed is None else [f"seed {seed}"])] if named else [raw]
        name = link(model, "case", **where, model=model, seed=seed) if named else SIDES[side]
        if (video := pair.videos.get(side)) and video["read_as"] and named:
            remarks.append(video["read_as"])
        return clips.tile(
            markup.label(name, " · ".join(remarks), number(row[f"{side}_normalized"], ".4f")),
            media.video(video) if video else markup.empty("No video", "This revision holds no record of it."),
            clips.flag_chips(pair.flags[side]),
        )

    formats = {(video["width"], video["height"], video["fps"]) for video in pair.videos.values()}
    remarks = [
        markup.bold(notes.moves_more([pair.metric]) or ONE_METRIC),
        notes.direction(pair.metric),
        *([f"{notes.UNLIKE_FORMATS}."] if len(formats) > 1 and pair.metric.in_pixels_per_frame else []),
        "Both first frames passed geometric matching against the case's input.",
    ]
    chips = [markup.chip("Input verified", "good"), markup.chip(f"Gap {row['gap']:.4f}")]
    return markup.box(
        "stack",
        clips.case_card(pair.case, media, link(row["sample_id"], "case", **where), chips),
        clips.side_by_side([tile(side) for side in SIDES]),
        markup.notes(remarks),
        markup.folded("Match evidence", _audit(pair)),
    )


def _audit(pair: Pair) -> Markup:
    matches = {side: match or {} for side, match in json.loads(pair.row["verification"]).items()}
    hashes = {
        "Input's SHA-256": [pair.case["input_sha256"]] * len(SIDES),
        "Video's SHA-256": [pair.videos.get(side, {}).get("sha256") for side in SIDES],
    }
    facts = {
        markup.words(name): [matches[side].get(name) for side in SIDES]
        for match in matches.values()
        for name in match
    }
    return markup.facts(["", *SIDES.values()], ([name, *values] for name, values in (hashes | facts).items()))

"""Every model on one case, and the evidence behind one video's scores."""

import numpy as np
import streamlit as st

from metric_impl.errors import Status
from worldatlas_app.controls import Controls
from worldatlas_app.outcomes import Outcomes
from worldatlas_app.page import Served, link, put
from worldatlas_app.views.evidence import evidence
from worldatlas_assets.figures import interval, number
from worldatlas_assets.presentation import about, clips, markup
from worldatlas_assets.presentation.charts import shaded
from worldatlas_assets.presentation.records import EntryKey, Row
from worldatlas_assets.rankings import Scope, boards
from worldatlas_assets.rankings.bootstrap import optional

MODELS_AT_ONCE = 6
SEEDS_AT_ONCE = 12


def show() -> None:
    put(markup.title("Case", "Every model's video on one case, and why it got its scores."))
    controls = Controls()
    records = controls.revision()
    grid = controls.grid(records)
    best_covered = int((~np.isnan(grid.scores)).sum(axis=(0, 1)).argmax())
    sample_id = controls.pick("Case", "case", grid.sample_ids.tolist(), default=best_covered)
    board = controls.board(grid, Scope())
    outcomes, media = Outcomes(records, grid, board, sample_id), Served()
    card = clips.case_card(records.case(grid.suite, sample_id), media, sample_id)
    put(about.official_banner(records.revision, board.official), card)
    if not grid.owed[outcomes.index]:
        put(markup.notes(["This case has 0 seeds, so it enters no ranked model's mean."]))
    if not outcomes.totals:
        return

    sides = {side: model for side in "ab" if (model := st.query_params.get(side)) in outcomes.totals}
    st.session_state.shown |= sides
    compared = [model for model in outcomes.totals if model in sides.values()]
    models = [*compared, *(model for model in outcomes.totals if model not in compared)]
    above = st.container()
    if records.revision.is_current or outcomes.videos:
        model = _evidence(outcomes, models, media)
        with above:
            _videos(outcomes, compared or models, model, media)
    else:
        put(markup.empty("No videos or evidence", "This revision holds scores alone."))
    with above:
        put(*_scores(outcomes, compared or models))


def _evidence(outcomes: Outcomes, models: list[str], media: Served) -> str:
    put(markup.section("Evidence", "Drawn from what was stored while scoring."))
    controls = Controls()
    model = controls.pick("Model", "model", list(dict.fromkeys([*models, *outcomes.grid.models])))
    if model not in outcomes.entries:
        put(markup.empty("No video", "This model has none of this case, and owes none."))
        return model
    seeds = {seed or "": seed or "unnumbered" for _, seed in outcomes.entries[model]}
    entry = model, (controls.pick("Seed", "seed", seeds) or None) if any(seeds) else None
    put(_problems(outcomes.problems(entry)))
    if video := outcomes.videos.get(entry):
        put(evidence(outcomes.records, video, media))
    return model


def _problems(problems: list[tuple[str, str]]) -> str:
    return markup.notes(markup.html("<b>{}:</b> {}", *problem) for problem in problems) if problems else ""


def _videos(outcomes: Outcomes, models: list[str], chosen: str, media: Served) -> None:
    subtitle = f"Highest first by {outcomes.board.title} on this case, over the metrics that have a score."
    if len(models) < len(outcomes.totals):
        everyone = link(
            f"Show all {len(outcomes.totals)} models", "case", case=outcomes.sample_id, model=chosen
        )
        subtitle = markup.html("Each with its score for {}. {}", outcomes.board.title, everyone)
    put(markup.section("Videos", subtitle))
    seeds = max(len(outcomes.entries[model]) for model in models)
    size = min(MODELS_AT_ONCE, max(2, SEEDS_AT_ONCE // seeds))
    shown = Controls().part("Places", "places", models, size, models.index(chosen) if chosen in models else 0)
    tiles = [_tile(outcomes, entry, media) for model in shown for entry in outcomes.entries[model]]
    put(clips.side_by_side(tiles, len(tiles) if len(tiles) in (2, 4) else 3))


def _tile(outcomes: Outcomes, entry: EntryKey, media: Served) -> str:
    (model, seed), video, problems = entry, outcomes.videos.get(entry), outcomes.problems(entry)
    scores, total = outcomes.scores.get(entry, {}).values(), outcomes.total(entry)
    reference = outcomes.grid.references[outcomes.grid.models.index(model)]
    remarks = ["reference" if reference else None, seed and f"seed {seed}", _format(video) if video else None]
    remarks.append(outcomes.grid.read_as.get(model))
    heading = markup.label(model, " · ".join(filter(None, remarks)), "" if total is None else number(total))
    unreadable = video and video["width"] is None and any(row["status"] == Status.FAILED for row in scores)
    if video is None or unreadable:
        status, message = problems[0] if problems else ("No video", "This revision holds no record of it.")
        return clips.tile(heading, markup.empty(status, message), _problems(problems[1:]))
    flags = sorted({flag for row in scores for flag in row["flags"] or ()})
    return clips.tile(heading, media.video(video), clips.flag_chips(flags), _problems(problems))


def _format(video: Row) -> str | None:
    rate = f" at {video['fps']:.3g} fps" if video["fps"] else ""
    return video["width"] and f"{video['width']}×{video['height']}, {video['frames']} frames{rate}"


def _scores(outcomes: Outcomes, models: list[str]) -> list[str]:
    grid = outcomes.grid
    titles = {board.name: board.title for board in boards(grid)}
    units = (markup.stacked(titles[each.name], each.unit and f"raw: {each.unit}") for each in grid.metrics)
    headers = ["Model", outcomes.board.title, *units]
    rows = []
    for model in models:
        if several := len(entries := outcomes.entries[model]) > 1:
            rows.append(_over_seeds(outcomes, model))
        for entry in entries:
            name = (f"seed {entry[1]}" if entry[1] else "unnumbered") if several else markup.bold(model)
            name = link(name, "case", case=outcomes.sample_id, a=model, model=model, seed=entry[1])
            cells = (_cell(outcomes, entry, metric) for metric in range(len(grid.metrics)))
            rows.append([name, number(outcomes.total(entry)), *cells])
    return [
        markup.section("Scores", "Each with its raw value, or the reason why there is none."),
        markup.box("units", markup.table(headers, rows, right=range(1, len(headers)), names=0)),
    ]


def _cell(outcomes: Outcomes, entry: EntryKey, metric: int) -> str:
    grid = outcomes.grid
    if (row := outcomes.scores.get(entry, {}).get(grid.metrics[metric].name)) is None:
        return "stale"
    if row["normalized"] is None:
        return markup.stacked(row["status"].replace("_", " "), row["reason"])
    score = markup.stacked(shaded(row["normalized"]), f"raw {number(row['raw'])}")
    return score + clips.flag_chips(row["flags"])


def _over_seeds(outcomes: Outcomes, model: str) -> list[str]:
    grid, entries = outcomes.grid, outcomes.entries[model]
    means = [outcomes.totals[model], *map(optional, grid.scores[:, grid.models.index(model), outcomes.index])]
    by_seed = [
        [outcomes.total(entry), *(outcomes.score(entry, m.name) for m in grid.metrics)] for entry in entries
    ]
    cells: list[str] = [markup.stacked(markup.bold(model), "mean of its seeds, and their range")]
    for mean, *each in zip(means, *by_seed, strict=True):
        scored = [score for score in each if score is not None]
        spread = interval(min(scored), max(scored)) if scored[1:] else None
        cells.append(markup.stacked(markup.bold(number(mean)), spread))
    return cells

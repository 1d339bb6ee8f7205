"""Every model on one case, and the evidence behind one model's scores."""

import numpy as np
import streamlit as st

from worldatlas_app import markup, player, results
from worldatlas_app.controls import Controls, official_banner
from worldatlas_app.results import Row
from worldatlas_app.views.case_card import show_case
from worldatlas_app.views.evidence import show_evidence
from worldatlas_assets.results.rankings import Grid, Scope, boards
from worldatlas_assets.results.rankings.boards import case_scores
from worldatlas_assets.results.rankings.figures import number

VIDEOS_AT_ONCE = 6
SCORES = """SELECT model, metric, status, reason, message, raw, normalized FROM score_history
    WHERE revision = ? AND suite = ? AND sample_id = ?"""


def show() -> None:
    markup.title("Case", "Every model's video on one case, and why it got its scores.")
    controls = Controls()
    revision = controls.revision()
    grid = controls.grid(revision)
    sample_ids = [sample_id for sample_id in grid.sample_ids.tolist() if sample_id is not None]
    if not sample_ids:
        markup.empty("This suite has no current scores", "`worldatlas run` brings it up to date.")
        return
    best_covered = int((~np.isnan(grid.scores)).sum(axis=(0, 1)).argmax())
    sample_id = controls.pick("Case", "case", sample_ids, default=best_covered)
    overall = boards(grid)[0]
    official_banner(revision, overall.official)

    case = results.case(grid.suite, sample_id)
    show_case(case, sample_id)

    on_case = case_scores(grid, Scope(), overall)[:, sample_ids.index(sample_id)]
    totals = {
        grid.models[i]: None if np.isnan(on_case[i]) else float(on_case[i])
        for i in np.argsort(-on_case, stable=True)
    }
    scores = {
        (row["model"], row["metric"]): row
        for row in results.rows(SCORES, revision.name, grid.suite, sample_id)
    }
    videos = results.videos(grid.suite, sample_id) if revision.is_current else {}
    if videos:
        _videos(videos, totals)
    _scores(grid, totals, scores)
    if not revision.is_current:
        markup.empty("No videos or evidence", "They are kept for the current revision only.")
    elif videos:
        markup.section("Evidence", "Drawn from what the networks stored while scoring.")
        model = Controls().pick("Model", "model", [model for model in totals if model in videos])
        show_evidence(videos[model], [row for (name, _), row in scores.items() if name == model])


def _videos(videos: dict[str, Row], totals: dict[str, float | None]) -> None:
    markup.section("Videos", "Highest overall score on this case first.")
    models = [model for model in totals if model in videos]
    if len(models) > VIDEOS_AT_ONCE:
        starts = range(0, len(models), VIDEOS_AT_ONCE)
        pages = {f"{at + 1}-{min(at + VIDEOS_AT_ONCE, len(models))}": at for at in starts}
        start = pages[Controls().pick("Places", "places", list(pages))]
        models = models[start : start + VIDEOS_AT_ONCE]
    across = 4 if len(models) == 4 else 3
    with player.in_step("videos"):
        for at in range(0, len(models), across):
            for column, model in zip(
                st.columns(across, gap="medium"), models[at : at + across], strict=False
            ):
                with column:
                    markup.label(
                        model, _format(videos[model]), "" if totals[model] is None else number(totals[model])
                    )
                    player.show_video(videos[model])


def _format(video: Row) -> str:
    if video["width"] is None:
        return "Not read"
    rate = f" at {video['fps']:.3g} fps" if video["fps"] else ""
    return f"{video['width']}×{video['height']}, {video['frames']} frames{rate}"


def _scores(grid: Grid, totals: dict[str, float | None], scores: dict[tuple[str, str], Row]) -> None:
    metrics = [metric.name for metric in grid.metrics]

    def cell(model: str, metric: str) -> str:
        if (row := scores.get((model, metric))) is None:
            return "stale" if grid.stale[metrics.index(metric), grid.models.index(model)] else "missing"
        if row["normalized"] is None:
            return markup.stacked(row["status"].replace("_", " "), row["reason"])
        return markup.stacked(markup.shaded(row["normalized"]), f"raw {number(row['raw'])}")

    headers = [markup.stacked(markup.title_of(name), f"raw: {markup.unit_of(name)}") for name in metrics]
    rows = (
        [markup.bold(model), number(total), *(cell(model, name) for name in metrics)]
        for model, total in totals.items()
    )
    markup.section("Scores", "Each with its raw value, or the reason why there is none.")
    with st.container(height=480 if len(totals) > VIDEOS_AT_ONCE else "content", border=False):
        markup.table(["Model", "Overall", *headers], rows, right=range(1, len(metrics) + 2))

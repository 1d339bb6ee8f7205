"""Why a model is unranked, and what to do about it."""

from typing import NamedTuple

import numpy as np

from metric_impl.errors import Status
from metric_impl.recipe import WEIGHTS_UNAVAILABLE
from worldatlas_assets.rankings import figures
from worldatlas_assets.rankings.coverage import MIN_COVERAGE, Mask, RowState
from worldatlas_assets.rankings.grid import Grid

STALE, NO_VIDEO, STILL, NO_CASES = "stale", "no_video", "image_prediction", "no_cases"
REMEDIES = {
    STALE: "`worldatlas run` brings it up to date.",
    NO_VIDEO: "Add the videos, then `worldatlas run`. `worldatlas status` names files that match no case.",
    STILL: "Put videos in place of the still images, then `worldatlas run`.",
    WEIGHTS_UNAVAILABLE: "Get the checkpoints with `worldatlas weights pull`, then `worldatlas run`.",
    NO_CASES: "Choose other cases, or another board.",
}


class Cause(NamedTuple):
    """rankings.sql describes both fields."""

    cause: str | None = None
    unranked_because: str | None = None


def remedy(cause: str | None) -> str:
    return REMEDIES.get(cause or "", "Each video's message says what to do. Then `worldatlas run`.")


def staleness(metrics: list[str]) -> Cause:
    return Cause(
        STALE, f"{metrics[0]} is stale" if len(metrics) == 1 else f"{len(metrics)} of its metrics are stale"
    )


def shortfall(grid: Grid, chosen: Mask, metric: int, model: int, coverage: float) -> Cause:
    """The most frequent reason why a model's videos have no score on this metric."""
    name, counts = grid.metrics[metric].name, grid.counts[:, :, model][..., chosen]
    reasons, owed = grid.reasons[:, model][:, chosen], ~np.isnan(grid.shares[:, model][:, chosen])
    # A video without a row, whose index is -1, is missing.
    outcomes = [*grid.outcomes, (Status.MISSING, NO_VIDEO)]
    reasons, unscored = reasons % len(outcomes), counts[RowState.NOT_APPLICABLE :].sum(axis=0) * owed
    # Where nothing is owed, the excuses say why.
    blamed = unscored[metric] if owed[metric].any() else counts[RowState.EXCUSED, metric]
    if not blamed.any():
        return Cause(NO_CASES, "it has none of these cases")
    index = np.bincount(reasons[metric], blamed).argmax()
    status, reason = outcomes[index]
    if reason == WEIGHTS_UNAVAILABLE:
        return Cause(reason, f"no weights were available for {name}")
    if not owed[metric].any():
        return Cause(reason, f"{name} applies to none of its videos ({reason})")

    hit = (unscored * (reasons == index)).sum(axis=1)
    count, total = int(hit[metric]), int((counts[:, metric] * owed[metric]).sum())
    videos = f"{count:,} of its {figures.plural(total, 'video')}"
    if status == Status.MISSING:
        reason, words = NO_VIDEO, f"{videos} {'are' if count > 1 else 'is'} absent"
    elif reason == STILL:
        words = f"{videos} {'are still images' if count > 1 else 'is a still image'}"
    elif len(hit) > 1 and (hit >= count).all():
        words = f"{videos} could not be scored ({reason})"
    else:
        verb = "failed on" if status == Status.FAILED else "does not apply to"
        words = f"{name} {verb} {videos} ({reason})"
    share, limit = figures.coverage(coverage), figures.coverage(MIN_COVERAGE)
    return Cause(reason, f"{words}, so coverage is {share}, under {limit}")

"""Why a model is unranked, and what to do about it."""

from typing import NamedTuple

import numpy as np

from metric_impl.errors import Status
from metric_impl.recipe import WEIGHTS_UNAVAILABLE
from worldatlas_assets import figures
from worldatlas_assets.catalog.owing import NO_VIDEO
from worldatlas_assets.rankings.coverage import MIN_COVERAGE, Mask, RowState
from worldatlas_assets.rankings.grid import Grid

STALE, STILL, NO_CASES = "stale", "image_prediction", "no_cases"
REMEDIES = {
    STALE: "`worldatlas run` brings it up to date.",
    NO_VIDEO: "Add the videos, then `worldatlas run`. `worldatlas status` names files that match no case.",
    STILL: "Put videos in place of the still images, then `worldatlas run`.",
    WEIGHTS_UNAVAILABLE: "Get the checkpoints with `worldatlas weights pull`, then `worldatlas run`.",
    NO_CASES: "Choose other cases, or give these seeds in the manifest.",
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
    """Every reason why a model's videos have no score on this metric. The most frequent is the cause."""
    name, owed = grid.metrics[metric].name, chosen & ~np.isnan(grid.shares[metric, model])
    # Where nothing is owed, the excuses say why.
    if not (reasons := grid.reasons(metric, model, owed if owed.any() else chosen).most_common()):
        return Cause(NO_CASES, "it owes none of these cases")
    cause = reasons[0][0][1]
    if cause == WEIGHTS_UNAVAILABLE:
        return Cause(cause, f"no weights were available for {name}")
    if not owed.any():
        return Cause(cause, f"{name} applies to none of its videos ({cause})")

    counts, clauses = grid.counts[:, metric, model, owed], list[str]()
    others = [grid.reasons(other, model, owed) for other in range(len(grid.metrics)) if other != metric]
    for (status, reason), count in reasons:
        videos = (
            f"{count:,} more" if clauses else f"{count:,} of its {figures.plural(int(counts.sum()), 'video')}"
        )
        if status == Status.MISSING:
            clauses.append(f"{videos} {'are' if count > 1 else 'is'} absent")
        elif reason == STILL:
            clauses.append(f"{videos} {'are still images' if count > 1 else 'is a still image'}")
        elif others and all(each[status, reason] >= count for each in others):
            clauses.append(f"{videos} could not be scored ({reason})")
        else:
            verb = "failed on" if status == Status.FAILED else "does not apply to"
            clauses.append(f"{name} {verb} {videos} ({reason})")
    share, limit = figures.coverage(coverage), figures.coverage(MIN_COVERAGE)
    weighed = " with each case weighing the same" * (
        figures.coverage(counts[RowState.SCORED].sum() / counts.sum()) != share
    )
    words = f"{figures.listed(clauses, len(clauses))}, so coverage is {share}{weighed}, under {limit}"
    return Cause(NO_VIDEO if reasons[0][0][0] == Status.MISSING else cause, words)

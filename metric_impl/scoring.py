"""From evidence to scores, and the whole way for one video."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from metric_impl.errors import Failed, SettingsError, Status, Unscored
from metric_impl.evidence.job import Job, Outcome
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.metrics import METRICS
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe, weights_unavailable
from metric_impl.stages import STAGES, passes_of, stages_of


@dataclass(frozen=True)
class RawScore:
    status: Status
    reason: str | None = None
    message: str | None = None
    raw: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    """One metric on one video. Only `scored` ones have numbers; the others have a reason and a message."""

    model: str | None
    suite: str | None
    sample_id: str
    metric: str
    status: Status
    reason: str | None
    message: str | None
    raw: float | None
    normalized: float | None
    official: bool
    protocol: str
    fingerprint: str
    details: dict[str, Any]


def raw_score(metric: str, outcome: Outcome, manifest_fps: float | None = None) -> RawScore:
    if isinstance(outcome, Unscored):
        return RawScore(outcome.status, outcome.reason, outcome.message)
    context = {"video": outcome.facts["video"], "device": outcome.facts["device"]}
    try:
        raw, details = METRICS[metric].measure({**outcome.facts, "manifest_fps": manifest_fps})
        if not math.isfinite(raw):
            raise Failed("non_finite_value", f"{metric} came out as {raw}. Check the video and the weights.")
    except Unscored as unscored:
        return RawScore(unscored.status, unscored.reason, unscored.message, details=context)
    return RawScore(Status.SCORED, raw=raw, details={**details, **context})


def score_video(
    video: str | os.PathLike[str],
    *,
    metrics: Iterable[str] = (),
    protocol: str = "official",
    overrides: Mapping[str, Any] | None = None,
    masks: Sequence[str | os.PathLike[str]] = (),
    sample_id: str | None = None,
    fps: float | None = None,
    device: str = "auto",
) -> dict[str, Score]:
    """Scores a video file or a folder of frames, by metric name. Networks stay loaded between calls.

    `masks` are images of one instance each, drawn on the first frame. `sample_id` seeds TRAJAN and
    defaults to the file's stem. `fps` counts only where the container gives none.
    """
    chosen = load_protocol(protocol, overrides)
    names = chosen.select(metrics)
    recipe = Recipe.with_local_weights(chosen, stages_of(names))
    scores = score_with(recipe, Path(video), names, list(map(Path, masks)), sample_id, fps, device)
    return {score.metric: score for score in scores}


def score_with(
    recipe: Recipe,
    path: Path,
    metrics: Sequence[str],
    masks: Sequence[Path],
    sample_id: str | None,
    fps: float | None,
    device: str,
    on_pass: Callable[[Mapping[str, Outcome]], None] = lambda outcomes: None,
) -> list[Score]:
    from metric_impl.evidence.engine import run_job

    for file in (path, *masks):
        if not file.exists():
            raise SettingsError(f"{file} does not exist.")
    if fps is not None and not 0 < fps < math.inf:
        raise SettingsError(f"The frame rate must be a positive number; got {fps}.")
    if sample_id is None:
        sample_id = path.resolve().name if path.is_dir() else path.stem
    source = MaskSource(tuple(masks))
    outcomes: dict[str, Outcome] = {}
    for stage in stages_of(metrics):
        if STAGES[stage].reads_masks and not masks:
            outcomes[stage] = Failed(
                "missing_masks", "It needs a mask of the moving object: pass --mask PNG."
            )
        elif absent := recipe.absent[stage]:
            outcomes[stage] = weights_unavailable(absent)
    needed = stages_of(metric for metric in metrics if METRICS[metric].stage not in outcomes)
    for stages in passes_of(needed).values():
        measured = run_job(Job(path, sample_id, tuple(stages), recipe, source), device)
        on_pass(measured)
        outcomes |= measured

    def score(metric: str) -> Score:
        found = raw_score(metric, outcomes[METRICS[metric].stage], fps)
        calibration = recipe.protocol.metrics[metric].calibration
        return Score(
            model=None,
            suite=None,
            sample_id=sample_id,
            metric=metric,
            normalized=None if found.raw is None else calibration.normalize(found.raw),
            official=recipe.unofficial_because(metric) is None,
            protocol=recipe.protocol.name,
            fingerprint=recipe.fingerprints[metric],
            **vars(found),
        )

    return [score(metric) for metric in metrics]

"""Runs a job. Whatever goes wrong with the video becomes the outcome of the stages that it affects."""

import gc
import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from metric_impl.devices import is_out_of_memory, release_gpu_cache, resolve_device
from metric_impl.errors import CannotRun, Failed, Unscored
from metric_impl.evidence.job import Job, Outcome
from metric_impl.evidence.record import Evidence
from metric_impl.inputs.masks import load_prompts
from metric_impl.inputs.video import Video, open_video
from metric_impl.networks.loading import load_network
from metric_impl.stages import STAGES

MAX_BATCH_DIVISOR = 16

Attempt = Mapping[str, Evidence | Exception]
Networks = Callable[[str], Any]

log = logging.getLogger(__name__)


def run_job(job: Job, device: str = "auto") -> dict[str, Outcome]:
    """One outcome per stage. Raises only `CannotRun`, for what would stop every video."""
    device = resolve_device(device)
    used: dict[str, Any] = {}
    loading_seconds = 0.0

    def network(name: str) -> Any:
        nonlocal loading_seconds
        began = time.perf_counter()
        used[name] = load_network(name, job.recipe, device)
        loading_seconds += time.perf_counter() - began
        return used[name]

    started = time.perf_counter()
    try:
        video = open_video(job.path)
    except Exception as error:  # As in _attempt.
        return dict.fromkeys(job.stages, _classify(error))
    outcomes = _attempt(job, video, network)
    divisor = 1
    while (starved := _starved_networks(outcomes, used)) and divisor < MAX_BATCH_DIVISOR:
        divisor *= 2
        gc.collect()
        release_gpu_cache(device)
        for each in starved:
            each.batch_divisor = divisor
        outcomes = _attempt(job, video, network)
    # One oversized video must not slow down all that follow.
    for each in used.values():
        each.batch_divisor = 1
    shared = {
        "video": {
            "width": video.width,
            "height": video.height,
            "frames": video.frame_count,
            "fps": video.fps,
        },
        "seconds": time.perf_counter() - started - loading_seconds,
    }
    for stage, outcome in outcomes.items():
        if isinstance(outcome, Evidence):
            outcome.facts.update(shared, device=used[STAGES[stage].network].device.partition(":")[0])
    return outcomes


def _attempt(job: Job, video: Video, network: Networks) -> dict[str, Outcome]:
    results: Attempt
    try:
        results = PASSES[STAGES[job.stages[0]].video_pass](job, video, network)
    except Exception as error:  # One video must never stop the rest; _classify lets CannotRun through.
        results = dict.fromkeys(job.stages, error)
    return {stage: r if isinstance(r, Evidence) else _classify(r) for stage, r in results.items()}


def _starved_networks(outcomes: Mapping[str, Outcome], used: Mapping[str, Any]) -> list[Any]:
    starved = {
        STAGES[stage].network
        for stage, outcome in outcomes.items()
        if isinstance(outcome, Failed) and outcome.reason == "out_of_memory"
    }
    return [used[name] for name in starved if name in used]


def _classify(error: Exception) -> Unscored:
    """A new exception without a traceback, which would keep the failed pass's tensors alive."""
    if isinstance(error, CannotRun):
        raise error
    if isinstance(error, Unscored):
        return type(error)(error.reason, error.message, error.transient)
    if isinstance(error, OSError):
        return Failed("io_error", f"{error}. The next run tries again.", transient=True)
    if is_out_of_memory(error):
        message = "Ran out of memory, also with smaller batches. Free the device or use a larger one."
        return Failed("out_of_memory", message, transient=True)
    log.error("Unexpected error while scoring a video", exc_info=error)
    return Failed("internal_error", f"{type(error).__name__}: {error}. Please report this.", transient=True)


def _motion(job: Job, video: Video, network: Networks) -> Attempt:
    from metric_impl.evidence.motion import measure_motion

    results: dict[str, Evidence | Exception] = {}
    prompts = tracker = None
    if "masks" in job.stages:
        assert job.masks is not None
        try:
            prompts, tracker = load_prompts(job.masks, video), network("masks")
        except Exception as error:  # Bad masks must not cost the video its motion_magnitude.
            results = {stage: error for stage in job.stages if STAGES[stage].reads_masks}
    if wanted := [stage for stage in job.stages if stage not in results]:
        results |= measure_motion(
            video,
            wanted=wanted,
            flow=job.recipe.protocol.flow,
            contrast=job.recipe.protocol.contrast,
            flow_network=network("flow") if wanted != ["masks"] else None,
            tracker=tracker,
            prompts=prompts,
            stored_masks=job.stored_masks,
        )
    return results


def _tracks(job: Job, video: Video, network: Networks) -> Attempt:
    from metric_impl.evidence.tracks import measure_tracks

    tracker = network("tracks")
    release_gpu_cache(tracker.device)
    return {"tracks": measure_tracks(video, job.sample_id, job.recipe.protocol.tracks, tracker)}


def _phyfps(job: Job, video: Video, network: Networks) -> Attempt:
    from metric_impl.evidence.phyfps import measure_phyfps

    return {"phyfps": measure_phyfps(video, job.recipe.protocol.phyfps, network("phyfps"))}


PASSES = {"motion": _motion, "tracks": _tracks, "phyfps": _phyfps}

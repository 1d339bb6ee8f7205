"""Runs a job. Whatever goes wrong with the video becomes the outcome of the stages that it affects."""

import gc
import logging
import sys
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from metric_impl import __version__
from metric_impl.devices import BREAKS_CUDA, is_out_of_memory, release_gpu_cache, resolve_device
from metric_impl.errors import CannotRun, DeviceLost, Failed, Unscored
from metric_impl.evidence import Evidence, Facts, Outcome
from metric_impl.files import as_json
from metric_impl.inputs.excerpt import excerpt
from metric_impl.inputs.flags import watch
from metric_impl.inputs.memory import decoded
from metric_impl.inputs.video import open_video
from metric_impl.job import Job
from metric_impl.loading import load_network
from metric_impl.passes.base import Clip, Pass, Stage

MAX_BATCH_DIVISOR = 16
OUT_OF_MEMORY = "out_of_memory"
LIBRARIES = ("cv2", "av", "PIL", "torch", "transformers", "jax")

log = logging.getLogger(__name__)


def run_job(
    job: Job, device: str = "auto", on_pass: Callable[[Mapping[str, Outcome]], None] = lambda _: None
) -> dict[str, Outcome]:
    """One outcome per stage. Raises only `CannotRun`, for what would stop every video."""
    passes, outcomes = job.by_pass(), dict[str, Outcome]()
    video = decoded(job.video) if len(passes) > 1 else job.video
    for each in passes:
        on_pass(measured := _run_pass(replace(each, video=video), device))
        outcomes |= measured
    return outcomes


def _run_pass(job: Job, device: str) -> dict[str, Outcome]:
    registry, protocol = job.recipe.registry, job.recipe.protocol
    [name] = registry.passes_of(job.stages)
    used: dict[str, Any] = {}
    started = time.perf_counter()

    def network(stage: str) -> Any:
        nonlocal started
        began, owner = time.perf_counter(), registry.stages[stage].work
        used[owner] = load_network(owner, job.recipe, resolve_device(device))
        started += time.perf_counter() - began
        return used[owner]

    try:
        video = excerpt(open_video(job.video) if isinstance(job.video, Path) else job.video, job.read_as)
    except Exception as error:  # As in _attempt.
        return dict.fromkeys(job.stages, classify(error))
    video, flags = watch(video)
    # What a stage does not declare is not in its key, so it must not see it.
    seen = {each.value: getattr(job.case, each) for stage in job.stages for each in registry.reads(stage)}
    seen["fps"] = video.fps or seen.get("fps")
    clip = Clip(
        **seen,
        columns={name: job.case.columns[name] for name in registry.columns(job.stages)},
        video=video,
        wanted=job.stages,
        stored=job.stored,
        stage_parameters=lambda stage: protocol.of(registry.stages[stage]),
        network=network,
    )

    def starved(outcomes: Mapping[str, Outcome]) -> list[Any]:
        short = (s for s, o in outcomes.items() if isinstance(o, Failed) and o.reason == OUT_OF_MEMORY)
        return [used[owner] for owner in registry.work(short) if hasattr(used.get(owner), "batch_divisor")]

    outcomes = halving_batches(lambda: _attempt(registry.passes[name], clip), starved)
    measured = {stage: outcome for stage, outcome in outcomes.items() if isinstance(outcome, Evidence)}
    shared = Facts(video=video.format, versions=_versions())
    if any(metric.stage in measured for metric in registry.metrics.values()):
        # Damage beyond the frames that a pass reads does not touch its result.
        with suppress(Unscored, MemoryError):
            shared["flags"] = flags()
    for stage, evidence in measured.items():
        ran_on = _device_of(used.get(registry.stages[stage].work))
        evidence.facts.update(shared, device=ran_on, seconds=time.perf_counter() - started)
    return outcomes


def halving_batches[T](attempt: Callable[[], T], starved: Callable[[T], Collection[Any]]) -> T:
    """Tries again with smaller batches while `starved` finds networks that ran out of memory."""
    result, divisor, slowed = attempt(), 1, list[Any]()
    while divisor < MAX_BATCH_DIVISOR and (networks := starved(result)):
        divisor *= 2
        gc.collect()
        for network in networks:
            release_gpu_cache(_device_of(network))
            network.batch_divisor = divisor
        slowed += networks
        result = attempt()
    # One oversized video must not slow down all that follow.
    for network in slowed:
        network.batch_divisor = 1
    return result


def classify(error: Exception) -> Unscored:
    """A new exception without a traceback, which would keep the failed pass's tensors alive."""
    if isinstance(error, CannotRun):
        raise error
    if isinstance(error, Unscored):
        return type(error)(error.reason, error.message, error.transient)
    if BREAKS_CUDA.search(str(error)):
        raise DeviceLost(f"The GPU failed, and this process cannot use it again: {error}") from error
    if is_out_of_memory(error):
        message = "Ran out of memory, also with smaller batches. Free the device or use a larger one."
        return Failed(OUT_OF_MEMORY, message, transient=True)
    if isinstance(error, OSError):
        return Failed("io_error", f"{error}. The next run tries again.", transient=True)
    log.error("Unexpected error while scoring a video", exc_info=error)
    return Failed("internal_error", f"{type(error).__name__}: {error}. Please report this.", transient=True)


def _device_of(network: object) -> str:
    return str(getattr(network, "device", "cpu")).partition(":")[0]


def _versions() -> dict[str, str]:
    loaded = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
    return {"worldatlas": __version__, **loaded}


def _attempt(video_pass: Pass, clip: Clip) -> dict[str, Outcome]:
    stages = [stage for stage in video_pass.stages if stage.name in clip.wanted]
    try:
        results = video_pass.run(clip)
        return {stage.name: _checked(stage, results) for stage in stages}
    except Exception as error:  # One video must never stop the rest; classify lets CannotRun through.
        return dict.fromkeys(clip.wanted, classify(error))


def _checked(stage: Stage[Any], results: object) -> Outcome:
    result = results.get(stage.name) if isinstance(results, Mapping) else None
    if isinstance(result, Exception):
        return classify(result)
    if not isinstance(result, Evidence):
        raise CannotRun(
            f'The pass of the stage {stage.name} must return {{"{stage.name}": Evidence(facts)}}.'
        )
    if lacking := getattr(stage.facts, "__required_keys__", set()) - result.facts.keys():
        raise CannotRun(f"The stage {stage.name} declares facts that it does not give: {sorted(lacking)}.")
    arrays = {name: np.asarray(array) for name, array in result.arrays.items()}
    if any(array.dtype.hasobject for array in arrays.values()):
        raise CannotRun(f"The arrays of the stage {stage.name} must hold numbers, not Python objects.")
    # A metric must read the same whether its evidence is new or stored.
    return Evidence(as_json(result.facts), arrays)

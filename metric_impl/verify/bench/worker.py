"""Runs one network on one engine, cold and then warm. Meant for a process of its own."""

import resource
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from metric_impl.devices import is_out_of_memory
from metric_impl.engine import halving_batches
from metric_impl.errors import CannotRun
from metric_impl.host import tune_process
from metric_impl.loading import build_network
from metric_impl.protocol import Protocol
from metric_impl.verify.bench import trials
from metric_impl.verify.bench.clips import Footage
from metric_impl.verify.bench.trials import Extent, Trial


@dataclass(frozen=True)
class Order:
    network: str
    protocol: Protocol
    files: Mapping[str, Path]
    clip: Footage
    device: str
    reference: Path | None
    full: bool


@dataclass(frozen=True)
class Run:
    trial: Trial
    device: str
    seconds: float
    cold_seconds: float
    peak_memory_mb: int
    peak_gpu_memory_mb: int | None
    bfloat16: bool = False
    """Whether it ran in bfloat16 on a CPU."""


def run(order: Order, launched: float) -> Run:
    """`launched` is `time.monotonic()` from just before this process was started."""
    tune_process()
    stage = order.protocol.registry.stages[order.network]
    network = build_network(stage, order.protocol.of(stage), order.files, order.device, order.reference)
    whole = order.full or network.device != "cpu"
    _attempt(order, network, "whole" if whole else "warm-up")
    cold_seconds = monotonic() - launched
    trial, seconds = _attempt(order, network, "whole" if whole else "slice")
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    gpu_mb = None if network.device == "cpu" else _gpu_peak_bytes(order.network, network.device) // 10**6
    figures = seconds + trial.adjustment, cold_seconds, peak_bytes // 10**6, gpu_mb
    return Run(trial, network.device, *figures, order.network == "masks" and _in_cpu_bfloat16(order))


def _in_cpu_bfloat16(order: Order) -> bool:
    from metric_impl.kernels.precision import cpu_has_bfloat16

    return (
        order.device == "cpu"
        and order.protocol.stage_values["masks"]["precision"] == "reference"
        and cpu_has_bfloat16()
    )


def _attempt(order: Order, network: Any, extent: Extent) -> tuple[Trial, float]:
    """Halves the batches until they fit, as scoring does. Only the attempt that succeeds is timed."""

    def attempt() -> tuple[Trial, float] | None:
        began = monotonic()
        try:
            result = _trial_of(order.network)(network, order.clip, order.protocol, extent)
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                return None
            raise
        _synchronize(order.network, network.device)
        return result, monotonic() - began

    if timed := halving_batches(attempt, lambda timed: [] if timed else [network]):
        return timed
    raise CannotRun(f"{order.network} ran out of memory. Free the device or shrink the clip.")


def _trial_of(name: str) -> Callable[[Any, Footage, Protocol, Extent], Trial]:
    if name == "tracks":
        from metric_impl.verify.bench.track_trial import tracks

        return tracks
    return {"flow": trials.flow, "masks": trials.masks, "phyfps": trials.phyfps}[name]


def _synchronize(name: str, device: str) -> None:
    # The JAX trial waits for its own results.
    if device != "cpu" and name != "tracks":
        import torch

        torch.cuda.synchronize(device)


def _gpu_peak_bytes(name: str, device: str) -> int:
    if name == "tracks":
        from metric_impl.kernels.jax_runtime import claim_device

        return int(claim_device(device)[0].memory_stats()["peak_bytes_in_use"])
    import torch

    return torch.cuda.max_memory_allocated(device)

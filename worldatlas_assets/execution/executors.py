"""Who runs the jobs: a plain loop, or a Dask cluster."""

import socket
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from metric_impl.devices import gpu_count, resolve_device
from metric_impl.errors import CannotRun, SettingsError
from metric_impl.job import Job
from worldatlas_assets.execution.interface import Executor, Results
from worldatlas_assets.workspace.locks import holding


def start_executor(
    stack: ExitStack, root: Path, device: str, workers: int, scheduler: str | None
) -> Executor:
    """Waits until no other run of this workspace uses the same devices. `stack` releases them."""
    if (scheduler or workers > 1) and not find_spec("distributed"):
        raise CannotRun('Several workers need the cluster extra. In the clone: pip install ".[cluster]"')
    if scheduler:
        from worldatlas_assets.execution import cluster

        stack.enter_context(holding(root, "cluster", "using the cluster"))
        return partial(cluster.fan_out, stack.enter_context(cluster.join(scheduler)), device)
    devices = _devices(device, workers)
    for name in sorted(set(devices)):
        lock = f"{socket.gethostname()}-{name.replace(':', '')}"
        stack.enter_context(holding(root, lock, f"using {name}"))
    if workers == 1:
        return partial(_loop, devices[0])
    from worldatlas_assets.execution import cluster

    # Each worker sees one GPU, as its first.
    return partial(cluster.fan_out, stack.enter_context(cluster.start(devices)), devices[0].partition(":")[0])


def _devices(device: str, workers: int) -> list[str]:
    first = resolve_device(device)
    if first == "cpu" or workers == 1:
        return [first] * workers
    available = 1 if ":" in device else gpu_count()
    if workers > available:
        raise SettingsError(f"{workers} workers need a GPU each, and device {device} gives {available}.")
    return [f"cuda:{index}" for index in range(workers)]


def _loop(device: str, jobs: Iterable[tuple[Any, Job]]) -> Results:
    from metric_impl.engine import run_job

    for tag, job in jobs:
        yield tag, run_job(job, device)

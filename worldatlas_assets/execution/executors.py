"""Who runs the jobs: worker processes on this machine, or a Dask cluster."""

import os
import socket
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import psutil

from metric_impl.devices import describe_device, gpu_count, resolve_device
from metric_impl.errors import CannotRun, SettingsError
from metric_impl.job import Job
from worldatlas_assets.execution.interface import Executor
from worldatlas_assets.workers.worker import Outcomes, Worker, borrow, give_back
from worldatlas_assets.workspace.locks import holding

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class LocalWorkers(Executor):
    def __init__(self, workers: list[Worker], device: str) -> None:
        first = workers[0].call(describe_device, device)
        size = len(workers)
        super().__init__(first if size == 1 else f"{size} workers, the first on {first}", size)
        self._threads = {worker: ThreadPoolExecutor(2) for worker in workers}
        self._given: dict[Worker, list[Future[Outcomes]]] = {worker: [] for worker in workers}
        self._device = device

    def submit(self, job: Job) -> None:
        for futures in self._given.values():
            futures[:] = [future for future in futures if not future.done()]
        worker = min(self._given, key=lambda each: len(self._given[each]))
        future = self._threads[worker].submit(worker.run, job, self._device)
        self._given[worker].append(future)
        self.running[future] = job

    def close(self) -> None:
        for worker, threads in self._threads.items():
            # A GPU's memory must be free before its lock is.
            if self.running or self.size > 1 or self._device != "cpu":
                worker.dismiss()
            else:
                give_back(worker)
            threads.shutdown(cancel_futures=True)


def start_executor(
    stack: ExitStack, root: Path, device: str, workers: int, scheduler: str | None
) -> Executor:
    """Waits until no other run of this workspace uses the same devices. `stack` releases them."""
    if scheduler:
        if not find_spec("distributed"):
            raise CannotRun('A scheduler needs the cluster extra. In the clone: pip install ".[cluster]"')
        from worldatlas_assets.execution import cluster

        stack.enter_context(holding(root, "cluster", "using the cluster"))
        return stack.enter_context(cluster.join(scheduler, device))
    if workers == 1:
        team = [borrow()]
        # Asking there saves this process from importing torch.
        devices = [device := team[0].call(resolve_device, device)]
    else:
        devices = _devices(device, workers)
        team = [Worker(_share(name, workers)) for name in devices]
        device = devices[0].partition(":")[0]
    for name in sorted(set(devices)):
        lock = f"{socket.gethostname()}-{name.replace(':', '')}"
        stack.enter_context(holding(root, lock, f"using {name}"))
    executor = LocalWorkers(team, device)
    stack.callback(executor.close)
    return executor


def _devices(device: str, workers: int) -> list[str]:
    if resolve_device(device) == "cpu":
        return ["cpu"] * workers
    available = 1 if ":" in device else gpu_count()
    if workers > available:
        raise SettingsError(f"{workers} workers need a GPU each, and device {device} gives {available}.")
    return [f"cuda:{index}" for index in range(workers)]


def _share(device: str, workers: int) -> dict[str, str]:
    """The variables that give a worker its part of the cores, and its GPU as its only one."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else psutil.cpu_count() or 1
    variables = dict.fromkeys(THREAD_VARIABLES, str(max(1, cores // workers)))
    if index := device.partition(":")[2]:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        variables["CUDA_VISIBLE_DEVICES"] = visible.split(",")[int(index)] if visible else index
    return variables

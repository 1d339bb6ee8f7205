"""Several workers on this machine, which take videos side by side."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import psutil

from metric_impl.devices import NVIDIA_SIGNS, resolve_device
from metric_impl.job import Job
from metric_impl.passes.base import Stage
from metric_impl.workers.worker import Outcomes, Worker

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "OPENCV_FFMPEG_THREADS")
# Fewer videos are done before more workers have started.
WORTH_A_TEAM = 8
LIGHT_WORKER_BYTES = 2**30
MAX_LIGHT_WORKERS = 16


class Team:
    def __init__(self, workers: list[Worker], device: str) -> None:
        self.workers, self.device = workers, device
        self._threads = {worker: ThreadPoolExecutor(2) for worker in workers}
        self._given: dict[Worker, list[Future[Outcomes]]] = {worker: [] for worker in workers}

    def submit(self, job: Job) -> Future[Outcomes]:
        for futures in self._given.values():
            futures[:] = [future for future in futures if not future.done()]
        worker = min(self._given, key=lambda each: len(self._given[each]))
        self._given[worker].append(future := self._threads[worker].submit(worker.run, job, self.device))
        return future

    def in_order(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Outcomes]]:
        begun = deque[tuple[Job, Future[Outcomes]]]()
        for job in jobs:
            begun.append((job, self.submit(job)))
            if len(begun) > 2 * len(self.workers):
                yield begun[0][0], begun.popleft()[1].result()
        yield from ((job, future.result()) for job, future in begun)

    def close(self, dismiss: bool = True) -> None:
        for worker, threads in self._threads.items():
            if dismiss:
                worker.dismiss()
            threads.shutdown(cancel_futures=True)


def light_team(stages: Iterable[Stage], videos: int, device: str) -> Team | None:
    """A worker on each core, where that is quicker than all cores on one video."""
    room = psutil.virtual_memory().available // LIGHT_WORKER_BYTES
    size = min(cores(), room, MAX_LIGHT_WORKERS)
    if size < 2 or videos < WORTH_A_TEAM or os.name != "posix" or not all(stage.light for stage in stages):
        return None
    # Asking torch takes seconds, which a machine without a driver is spared.
    if (device != "auto" or any(map(Path.exists, NVIDIA_SIGNS))) and resolve_device(device) != "cpu":
        return None
    return Team([Worker(share("cpu", size)) for _ in range(size)], "cpu")


def share(device: str, workers: int) -> dict[str, str]:
    """The variables that give a worker its part of the cores, and its GPU as its only one."""
    variables = dict.fromkeys(THREAD_VARIABLES, str(max(1, cores() // workers)))
    if index := device.partition(":")[2]:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        variables["CUDA_VISIBLE_DEVICES"] = visible.split(",")[int(index)] if visible else index
    return variables


def cores() -> int:
    present = len(os.sched_getaffinity(0)) if sys.platform == "linux" else psutil.cpu_count() or 1
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(present, int(allowed) or present) if allowed.isdecimal() else present

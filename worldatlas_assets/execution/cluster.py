"""Per-video fan-out on Dask. Workers keep their networks loaded and send evidence back."""

import itertools
import logging
import os
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, Nanny, Scheduler, SpecCluster, as_completed
from distributed.client import FutureCancelledError

from metric_impl.errors import CannotRun, Failed
from metric_impl.evidence import Outcome
from metric_impl.host import tune_process
from metric_impl.job import Job
from worldatlas_assets.execution.interface import Results

WORKER_WAIT_SECONDS = 600
# Networks and their buffers are shared within a process, whatever its number of Dask threads.
_one_job_at_a_time = threading.Lock()

log = logging.getLogger(__name__)


@contextmanager
def start(devices: list[str]) -> Iterator[Client]:
    """One worker a device, reachable from this machine only."""
    threads = str(max(1, CPU_COUNT // len(devices)))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}

    def worker(device: str) -> dict[str, Any]:
        environment = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), threads)
        if index := device.partition(":")[2]:
            environment["CUDA_VISIBLE_DEVICES"] = visible.split(",")[int(index)] if visible else index
        options = {"nthreads": 1, "memory_limit": 0, "env": environment, "silence_logs": logging.CRITICAL}
        return {"cls": Nanny, "options": {**local, **options}}

    environment = dict(os.environ)
    try:
        with (
            SpecCluster(
                scheduler={"cls": Scheduler, "options": {**local, "port": 0}},
                workers={index: worker(device) for index, device in enumerate(devices)},
                silence_logs=logging.CRITICAL,
            ) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client
    finally:
        # Nannies write their workers' variables into this process's environment.
        os.environ.clear()
        os.environ.update(environment)


@contextmanager
def join(address: str) -> Iterator[Client]:
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise CannotRun(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            log.warning("The cluster at %s has no workers yet. Waiting for one.", address)
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise CannotRun(f"No worker joined the cluster at {address}.") from error
        yield client


def fan_out(client: Client, device: str, jobs: Iterable[tuple[Any, Job]]) -> Results:
    waiting = iter(jobs)
    running: dict[Any, tuple[Any, Job]] = {}
    finished = as_completed(loop=client.loop)
    suspects = []

    def top_up() -> None:
        # One job ahead per worker keeps it busy, without holding every job's masks in memory.
        room = 2 * max(1, len(client.nthreads())) - len(running)
        for tag, job in itertools.islice(waiting, max(0, room)):
            future = client.submit(_work, job, device, pure=False)
            running[future] = (tag, job)
            finished.add(future)

    try:
        top_up()
        for future in finished:
            tag, job = running.pop(future)
            try:
                yield tag, _result(future)
            except KilledWorker:
                suspects.append((tag, job))
            top_up()
        # Dask also blames a job that merely waited on the dying workers, so each is tried alone.
        for tag, job in suspects:
            try:
                yield tag, _result(client.submit(_work, job, device, pure=False))
            except KilledWorker:
                message = "Its worker died each time. Check the file, and the workers' memory and logs."
                yield tag, dict.fromkeys(job.stages, Failed("worker_lost", message, transient=True))
    except FutureCancelledError as error:
        raise CannotRun("Lost the cluster. Finished videos are kept: run again once it is back.") from error


def _result(future: Any) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] | CannotRun = future.result()
    if isinstance(outcomes, CannotRun):
        raise outcomes
    return outcomes


def _work(job: Job, device: str) -> dict[str, Outcome] | CannotRun:
    """Returns its error: a traceback that Dask cannot pickle would leave the client waiting for ever."""
    try:
        tune_process()
        from metric_impl.engine import run_job

        with _one_job_at_a_time:
            return run_job(job, device)
    except Exception as error:
        return CannotRun(f"A worker on {socket.gethostname()} cannot score: {error}")

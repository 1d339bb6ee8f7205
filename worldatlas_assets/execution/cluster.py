"""Per-video fan-out on a Dask cluster. Workers keep their networks loaded and send evidence back."""

import logging
import socket
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache

from distributed import Client, KilledWorker

from metric_impl.devices import resolve_device
from metric_impl.errors import CannotRun
from metric_impl.job import Job
from metric_impl.workers.worker import Outcomes, Worker, worker_lost
from worldatlas_assets.execution.interface import Executor

FIRST_WORKER_SECONDS = 600
NO_WORKER_SECONDS = 60
KEPT = "Finished videos are kept: run again once it is back."

_worker = Worker()

log = logging.getLogger(__name__)


@contextmanager
def join(address: str, device: str) -> Iterator[Cluster]:
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise CannotRun(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            log.warning("The cluster at %s has no workers yet. Waiting for one.", address)
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise CannotRun(f"No worker joined the cluster at {address}.") from error
        yield Cluster(client, address, device)


class Cluster(Executor):
    def __init__(self, client: Client, address: str, device: str) -> None:
        super().__init__(f"the cluster at {address}", max(1, len(client.nthreads())))
        self._client, self._address, self._device = client, address, device
        self._pool = client.get_executor(pure=False)
        self._suspects: list[Job] = []
        self._alone: Job | None = None
        self._staffed_at = time.monotonic()

    def has_room(self) -> bool:
        return not (self._suspects or self._alone) and super().has_room()

    def submit(self, job: Job) -> None:
        with self._connected():
            self.running[self._pool.submit(_work, job, self._device)] = job

    def finished(self, seconds: float) -> tuple[Job, Outcomes] | None:
        # Dask also blames a job that merely waited on the dying workers, so each is tried alone.
        if self._suspects and not self.running:
            self._alone = self._suspects.pop()
            self.submit(self._alone)
        done = self._first_done(seconds)
        self._count_workers()
        if done is None:
            return None
        job, was_alone, self._alone = self.running.pop(done), self._alone is not None, None
        try:
            with self._connected():
                answer = done.result()
        except KilledWorker:
            if not was_alone:
                self._suspects.append(job)
                return None
            return job, dict.fromkeys(job.stages, worker_lost("The Dask worker died."))
        if isinstance(answer, CannotRun):
            raise answer
        return job, answer

    def _count_workers(self) -> None:
        with self._connected():
            workers = len(self._client.nthreads())
        self.size = max(1, workers)
        if workers:
            self._staffed_at = time.monotonic()
        elif time.monotonic() - self._staffed_at > NO_WORKER_SECONDS:
            raise CannotRun(
                f"The cluster at {self._address} has lost all its workers, and none came back within "
                f"{NO_WORKER_SECONDS} s. {KEPT}"
            )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        lost = CannotRun(f"Lost the cluster at {self._address}. {KEPT}")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (OSError, CancelledError) as error:
            raise lost from error


def _work(job: Job, device: str) -> Outcomes | CannotRun:
    """Scores in a process of its own, so that a crash or a GPU's failure costs the cluster no worker."""
    try:
        return _worker.run(job, _resolved(device))
    except Exception as error:  # A traceback that Dask cannot pickle would leave the client waiting.
        return CannotRun(f"On the worker {socket.gethostname()}: {error}")


@cache
def _resolved(device: str) -> str:
    return _worker.call(resolve_device, device)

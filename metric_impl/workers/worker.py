"""A process that keeps the networks loaded. When it dies, this finds out whether a video is to blame."""

import itertools
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import cast

from metric_impl.errors import CannotRun, DeviceLost, Failed
from metric_impl.evidence import Outcome, VideoFormat
from metric_impl.job import Job
from metric_impl.workers import child

Outcomes = dict[str, Outcome]
# Ctrl-C reaches every process of the terminal, and it is the parent's to handle.
PROGRAM = """\
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[2:]
from metric_impl.workers.child import serve
serve(int(sys.argv[1]))
"""

log = logging.getLogger(__name__)


class Died(CannotRun):
    pass


def worker_lost(cause: str) -> Failed:
    message = f"It stopped its worker each time, also when scored alone. {cause} Check the file, and memory."
    return Failed("worker_lost", message, transient=True)


class Worker:
    """Call it from two threads, and the second one's video is decoded while the first one's is scored."""

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        self._variables = variables or {}
        self._process: subprocess.Popen[bytes] | None = None
        self._turn, self._sending = threading.RLock(), threading.RLock()
        self._surroundings: tuple[dict[str, str], str] = {}, ""
        self._tickets = itertools.count()
        self._investigating = self._dismissed = False

    def run(self, job: Job, device: str) -> Outcomes:
        ticket = next(self._tickets)
        # For one pass on a CPU there is neither a second decode to save nor an idle core to use.
        with self._sending:
            if (len(job.by_pass()) > 1 or device != "cpu") and not self._investigating:
                self._send(child.read_ahead, ticket, job.video)
        with self._turn:
            try:
                return self.call(child.score, job, device, ticket)
            except (Died, DeviceLost) as error:
                log.warning("%s Scoring %s again, alone in a new worker.", error, job.video)
            # The next video, which was being decoded meanwhile, may have been the cause.
            self._investigating = True
            try:
                self._kill()
                return {s: o for each in job.by_pass() for s, o in self._alone(each, device).items()}
            finally:
                self._investigating = False

    def call[T](self, function: Callable[..., T], *arguments: object) -> T:
        with self._turn:
            if self._process and self._process.poll() is not None:
                self._kill()  # It died while it had nothing to do.
            with self._sending:
                self._start()
                surroundings = self._environment(), str(Path.cwd())
            if surroundings != self._surroundings:
                self._surroundings = surroundings
                self.call(child.adopt, *surroundings)
            self._send(function, *arguments)
            try:
                while isinstance(answer := self._connection.recv(), logging.LogRecord):
                    logging.getLogger(answer.name).handle(answer)
            except (EOFError, OSError):
                answer = Died(f"The worker died ({self._kill()}).")
            if isinstance(answer, DeviceLost):
                self._kill()
            if self._dismissed:
                raise CannotRun("The run has ended.")
            if isinstance(answer, CannotRun):
                raise answer
            return cast(T, answer)

    def dismiss(self) -> None:
        self._dismissed = True
        self._kill()

    def _alone(self, job: Job, device: str) -> Outcomes:
        try:
            return self.call(child.score, job, device)
        except (Died, DeviceLost) as error:
            cause = str(error)
        try:
            self.call(child.rehearse, job, device)
        except (Died, DeviceLost) as error:
            raise CannotRun(
                f"{error} It does so on any video, in {' and '.join(job.stages)} on {device}. Check the "
                "device, the free memory and `worldatlas selftest`. Finished videos are kept."
            ) from None
        return dict.fromkeys(job.stages, worker_lost(cause))

    def _environment(self) -> dict[str, str]:
        return {**os.environ, **self._variables}

    def _start(self) -> None:
        if self._dismissed:
            raise CannotRun("The run has ended.")
        if self._process is None:
            self._connection, theirs = Pipe()
            self._surroundings = self._environment(), str(Path.cwd())
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", PROGRAM, str(theirs.fileno()), *map(str, sys.path)],
                    env=self._environment(),
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # What a plug-in prints must not spoil --json.
                )

    def _send(self, function: Callable[..., object], *arguments: object) -> None:
        # That the process has died shows when its answer is read.
        with self._sending, suppress(OSError):
            self._start()
            self._connection.send((function, arguments))

    def _kill(self) -> str:
        """Returns how the process ended."""
        with self._sending:
            process, self._process = self._process, None
        if process is None:
            return "stopped"
        process.kill()
        code = process.wait()
        return str(signal.strsignal(-code)) if code < 0 else f"exit status {code}"


# A worker that holds no GPU waits here for this process's next use, by the import path that it started with.
_idle: dict[tuple[str, ...], Worker] = {}


def borrow() -> Worker:
    worker = _idle.pop(tuple(sys.path), None) or Worker()
    while _idle:
        _idle.popitem()[1].dismiss()
    return worker


def give_back(worker: Worker) -> None:
    _idle[tuple(sys.path)] = worker


def probe(video: Path) -> VideoFormat | None:
    """None for a video that cannot be opened, even if trying to crashes the decoder."""
    worker, found = borrow(), None
    with suppress(CannotRun):
        found = worker.call(child.probe, video)
    give_back(worker)
    return found

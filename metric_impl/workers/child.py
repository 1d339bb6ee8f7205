"""What runs in a worker's process: it answers calls, decodes ahead, and ends with its parent."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any, cast

from metric_impl.errors import CannotRun
from metric_impl.evidence import Outcome, VideoFormat
from metric_impl.host import tune_process
from metric_impl.inputs.read_as import AS_WRITTEN
from metric_impl.job import Job

_decoder = ThreadPoolExecutor(1)
_ahead: dict[int, Future[Any]] = {}


def serve(descriptor: int) -> None:
    tune_process()
    parent, calls, sending = Connection(descriptor), SimpleQueue[Any](), threading.Lock()
    # A program that a plug-in starts must not keep the connection open once this process has died.
    os.set_inheritable(descriptor, False)

    def send(message: object) -> None:
        with sending:
            parent.send(message)

    def listen() -> None:
        try:
            while True:
                function, arguments = parent.recv()
                read_ahead(*arguments) if function is read_ahead else calls.put((function, arguments))
        except (EOFError, OSError):
            os._exit(0)
        except Exception as error:  # The parent would wait for ever.
            print(error, file=sys.stderr, flush=True)
            os._exit(1)

    logging.getLogger().addHandler(QueueHandler(cast(Any, SimpleNamespace(put_nowait=send))))
    threading.Thread(target=listen, daemon=True).start()
    while True:
        send(_answer(*calls.get()))


def _answer(function: Callable[..., object], arguments: tuple[Any, ...]) -> object:
    try:
        return function(*arguments)
    except CannotRun as error:
        return error
    except Exception as error:  # Such as a library that cannot be imported. It may not survive pickling.
        return CannotRun(f"The worker cannot score: {type(error).__name__}: {error}")


def adopt(environment: dict[str, str], folder: str) -> None:
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    tune_process()


def read_ahead(ticket: int, video: Path) -> None:
    _ahead[ticket] = _decoder.submit(_decoded, video)


def score(job: Job, device: str, ticket: int | None = None) -> dict[str, Outcome]:
    from metric_impl.engine import run_job

    return run_job(replace(job, video=_ahead.pop(ticket).result()) if ticket in _ahead else job, device)


def rehearse(job: Job, device: str) -> None:
    """Takes the job's pass through a harmless clip, with the same networks."""
    import numpy as np

    from metric_impl.inputs.memory import video_of

    picture = np.random.default_rng(0).integers(64, 192, (128, 160, 3), np.uint8)
    video = video_of([np.roll(picture, n, axis=1) for n in range(4)], 4)
    score(replace(job, video=video, read_as=AS_WRITTEN), device)


def probe(video: Path) -> VideoFormat:
    from metric_impl.inputs.video import open_video

    return open_video(video).format


def _decoded(video: Path) -> Any:
    from metric_impl.inputs.memory import decoded

    return decoded(video)

"""Threads that each take a whole piece of work through many small operators, in their own core's cache."""

import ctypes
import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

MAX_WORKERS = 16
CACHE_LINE_BYTES = 64

_thread = threading.local()
OPENMP_PARALLEL = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


class Workers:
    """One single-threaded worker for each of PyTorch's threads. Buffers are freed with them."""

    def __init__(self) -> None:
        torch_threads = torch.get_num_threads()
        self.count = min(torch_threads, MAX_WORKERS)
        self._pool = ThreadPoolExecutor(self.count)
        try:
            list(self._pool.map(_use_one_thread, [threading.Barrier(self.count)] * self.count))
        finally:
            # The workers also changed the default for threads yet to start, which may be the host's.
            torch.set_num_threads(torch_threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        vars(_thread).clear()

    def map[Job, Result](self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        return list(self._pool.map(torch.inference_mode()(work), jobs))

    def share(self, network: Callable[..., Tensor], *inputs: Tensor, overlap: int = 0) -> Tensor:
        """`network(*inputs)`, each worker taking its share of the rows, and `overlap` more, all the way."""
        count = len(inputs[0]) - overlap
        rows = math.ceil(count / self.count)
        shares = ([x[start : start + rows + overlap] for x in inputs] for start in range(0, count, rows))
        return torch.cat(self.map(lambda share: network(*share), shares))


def on_torch_threads(work: Callable[[int], None], jobs: int) -> None:
    """`work` on each number below `jobs`, for work that releases the GIL and calls no operator.

    Between operators PyTorch's threads spin, and would take their cores from any other threads.
    """
    remaining, errors = iter(range(jobs)), list[BaseException]()

    def take(_: object) -> None:
        try:
            for job in remaining:
                work(job)
        except BaseException as error:  # C cannot pass it on.
            errors.append(error)

    if OPENMP_PARALLEL and jobs > 1:
        OPENMP_PARALLEL(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(take), None, torch.get_num_threads(), 0)
    else:
        take(None)
    if errors:
        raise errors[0]


def buffer(name: str, *shape: int) -> Tensor:
    """The calling thread's float32 buffer of this name, holding whatever was left in it."""
    buffers: dict[str, Tensor] = vars(_thread)
    size = math.prod(shape)
    if name not in buffers or buffers[name].numel() < size:
        buffers[name] = torch.from_numpy(aligned(size))
    return buffers[name][:size].view(shape)


def aligned(size: int) -> NDArray[np.float32]:
    # NumPy asks for huge pages, which PyTorch does not, but leaves the alignment to us.
    raw = np.empty(size + CACHE_LINE_BYTES, np.float32)
    start = -raw.ctypes.data % CACHE_LINE_BYTES // raw.itemsize
    return raw[start : start + size]


def _use_one_thread(everyone: threading.Barrier) -> None:
    torch.get_num_threads()  # A thread adopts the default on first use, which must not come later.
    torch.set_num_threads(1)
    everyone.wait()  # So that no worker takes this job twice.

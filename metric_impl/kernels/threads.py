"""Threads that each take a whole piece of work through many small operators, in their own core's cache."""

import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import numpy as np
import torch
from torch import Tensor

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 16
CACHE_LINE_BYTES = 64

_thread = threading.local()


class Workers:
    """One single-threaded worker for each of PyTorch's threads. Buffers are freed with them."""

    def __init__(self) -> None:
        self._torch_threads = torch.get_num_threads()
        self.count = min(self._torch_threads, MAX_WORKERS)
        self._pool = ThreadPoolExecutor(self.count, initializer=_use_one_thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        vars(_thread).clear()
        # The workers also changed the default for threads yet to start.
        torch.set_num_threads(self._torch_threads)

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        return list(self._pool.map(torch.inference_mode()(work), jobs))


def buffer(name: str, *shape: int) -> Tensor:
    """The calling thread's float32 buffer of this name, holding whatever was left in it."""
    buffers: dict[str, Tensor] = vars(_thread)
    size = math.prod(shape)
    if name not in buffers or buffers[name].numel() < size:
        buffers[name] = _allocate(size)
    return buffers[name][:size].view(shape)


def _allocate(size: int) -> Tensor:
    # NumPy asks for huge pages, which PyTorch does not, but leaves the alignment to us.
    raw = np.empty(size + CACHE_LINE_BYTES, np.float32)
    start = -raw.ctypes.data % CACHE_LINE_BYTES // raw.itemsize
    return torch.from_numpy(raw[start : start + size])


def _use_one_thread() -> None:
    torch.get_num_threads()  # A thread adopts the default on first use, which must not come later.
    torch.set_num_threads(1)

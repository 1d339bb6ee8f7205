"""Decodes and resizes the next frames while a GPU works on the last ones."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

FRAMES_AHEAD = 16
MAX_THREADS = 8


def read_ahead[Frame](frames: Iterable[Frame], device: str) -> Iterator[Frame]:
    """The same frames and the same exception. On a CPU there is no idle core to gain."""
    source = iter(frames)
    if device == "cpu":
        yield from source
        return
    with ThreadPoolExecutor(1) as decoder:
        pending = deque(decoder.submit(next, source, None) for _ in range(FRAMES_AHEAD))
        while (frame := pending.popleft().result()) is not None:
            pending.append(decoder.submit(next, source, None))
            yield frame


def map_frames[Frame, Result](
    function: Callable[[Frame], Result], frames: Iterable[Frame], device: str, cores: int
) -> Iterator[Result]:
    """`map` on several threads, for work that releases the GIL. Only the caller's thread reads `frames`.

    For a GPU it works ahead. On a CPU it is at rest whenever it yields, since the caller needs every core.
    """
    source, threads = iter(frames), min(cores, MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        if device == "cpu":
            while results := list(pool.map(function, islice(source, threads))):
                yield from results
            return
        pending = deque(pool.submit(function, frame) for frame in islice(source, FRAMES_AHEAD))
        while pending:
            yield pending.popleft().result()
            pending.extend(pool.submit(function, frame) for frame in islice(source, 1))

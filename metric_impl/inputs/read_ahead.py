"""Decodes the next frames while a GPU works on the last ones."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Frame = TypeVar("Frame")

FRAMES_AHEAD = 16


def read_ahead(frames: Iterable[Frame], device: str) -> Iterator[Frame]:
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

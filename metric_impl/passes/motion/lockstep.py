"""Runs several consumers over shared streams, one item at a time, so that memory stays flat."""

import traceback
from collections.abc import Generator, Iterable, Iterator, Mapping
from itertools import count
from typing import Any

type Consumer[T] = Generator[None, None, T]
"""Yields once for each item that it takes from its streams, and returns its result."""


class Shared[T]:
    """Every reader gets the same items, each computed once, and then the same exception if there is one.

    `itertools.tee` would hold dozens of frames, and a whole clip once one of its readers has failed.
    """

    def __init__(self, source: Iterable[T]) -> None:
        self._source = iter(source)
        self._count = 0
        self._error: Exception | None = None
        self.held: dict[int, T] = {}

    def __iter__(self) -> Iterator[T]:
        for index in count():
            if index == self._count and not self._read():
                return
            yield self.held[index]

    def _read(self) -> bool:
        if self._error is not None:
            raise self._error
        try:
            self.held[self._count] = next(self._source)
        except StopIteration:
            return False
        except Exception as error:
            self._error = error
            raise
        self._count += 1
        return True


class Lockstep:
    def __init__(self) -> None:
        self._streams: list[Shared[Any]] = []

    def share[T](self, source: Iterable[T]) -> Shared[T]:
        self._streams.append(stream := Shared(source))
        return stream

    def run[T](self, consumers: Mapping[str, Consumer[T]]) -> dict[str, T | Exception]:
        """Each consumer's result, or the exception that ended it while the others went on."""
        results: dict[str, T | Exception] = {}
        for step in count():
            for name, consumer in consumers.items():
                if name in results:
                    continue
                try:
                    next(consumer)
                except StopIteration as finished:
                    results[name] = finished.value
                except Exception as error:
                    # After running out of memory, a traceback's variables would keep that memory.
                    traceback.clear_frames(error.__traceback__)
                    results[name] = error
            for stream in self._streams:
                stream.held.pop(step, None)
            if len(results) == len(consumers):
                break
        return results

"""Progress and time left: a bar on a terminal, and a line now and then for logs."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from rich import progress as bars
from rich.console import Console

from metric_impl.evidence import Outcome
from worldatlas_assets.planning.pace import Pace, duration

LOG_EVERY_SECONDS = 15


class Progress:
    def __init__(self, console: Console, work: Mapping[str, int], pace: Pace) -> None:
        self.workers = 1
        self.expect(work)
        self._pace = pace
        self._subject, self._videos, self._done = "", 0, 0
        self._bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not (console.is_terminal and self.total),
        )
        self._task = self._bar.add_task("", total=self.total)
        self._due: dict[Callable[[str], object], float] = {}
        if self._bar.disable:
            self._due[console.print] = time.monotonic() + LOG_EVERY_SECONDS

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def expect(self, work: Mapping[str, int]) -> None:
        self._left = Counter(work)
        self.total, self.videos = self._left.total(), max(work.values(), default=0)

    @contextmanager
    def telling(self, log: Callable[[str], object]) -> Iterator[None]:
        self._due[log] = 0
        try:
            yield
        finally:
            del self._due[log]

    def note(self, line: str) -> None:
        for log in {self._bar.console.print, *self._due}:
            log(line)

    def begin(self, subject: str, videos: int) -> None:
        self._subject, self._videos, self._done = subject, videos, 0
        self._show()

    def advance(self, outcomes: Mapping[str, Outcome], videos_left: int) -> None:
        """`videos_left` are the subject's. Workers may be ahead, at the next subject's."""
        self._pace.record(outcomes)
        self._left -= Counter(self._pace.registry.work(outcomes))
        self._done = self._videos - videos_left
        self._show()

    def _show(self) -> None:
        line = f"{self._subject}: {self._done:,} of {self._videos:,} videos done"
        if self._left.total():
            guess = "" if self._pace.is_measured(self._left) else " (a guess, for 2 CPU cores)"
            line += f", about {duration(self._pace.seconds(self._left) / self.workers)} left in all{guess}"
        self._bar.update(self._task, completed=self.total - self._left.total(), description=line)
        for log, due in self._due.items():
            if time.monotonic() >= due:
                log(line)
                self._due[log] = time.monotonic() + LOG_EVERY_SECONDS

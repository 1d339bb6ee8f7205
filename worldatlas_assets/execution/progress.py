"""Progress and time left: a bar on a terminal, a line now and then in a log."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import Self

from rich import progress as bars
from rich.console import Console

from metric_impl.evidence import Outcome
from worldatlas_assets.planning.pace import Pace, duration

LOG_EVERY_SECONDS = 15


class Progress:
    def __init__(self, console: Console, work: Mapping[str, int], pace: Pace, workers: int = 1) -> None:
        self._console = console
        self._left = Counter(work)
        self._total = self._left.total()
        self._pace = pace
        self._workers = workers
        self._subject = ""
        self._logged_at = time.monotonic()
        self._bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not (console.is_terminal and self._total),
        )
        self._task = self._bar.add_task("", total=self._total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def describe(self, subject: str) -> None:
        self._subject = subject
        self._show()

    def advance(self, outcomes: Mapping[str, Outcome]) -> None:
        self._pace.record(outcomes)
        self._left -= Counter(self._pace.registry.work(outcomes))
        self._show()

    def _show(self) -> None:
        if not self._left.total():
            return
        done = self._total - self._left.total()
        left = duration(self._pace.seconds(self._left) / self._workers)
        guess = "" if self._pace.is_measured(self._left) else " (a guess, for 2 CPU cores)"
        line = f"{self._subject}: {done}/{self._total}, about {left} left{guess}"
        self._bar.update(self._task, completed=done, description=line)
        if self._bar.disable and time.monotonic() - self._logged_at > LOG_EVERY_SECONDS:
            self._console.print(line)
            self._logged_at = time.monotonic()

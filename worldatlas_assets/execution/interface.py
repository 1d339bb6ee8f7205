"""What the pipeline asks of whoever runs its jobs."""

from abc import ABC, abstractmethod
from concurrent.futures import FIRST_COMPLETED, Future, wait

from metric_impl.job import Job
from metric_impl.workers.worker import Outcomes


class Executor(ABC):
    def __init__(self, description: str, size: int) -> None:
        self.description = description
        self.size = size
        """How many videos it works on at once."""
        self.running: dict[Future[Outcomes], Job] = {}

    @abstractmethod
    def submit(self, job: Job) -> None: ...

    def has_room(self) -> bool:
        # One video ahead keeps a worker busy, without holding every video's masks in memory.
        return len(self.running) < 2 * self.size

    def finished(self, seconds: float) -> tuple[Job, Outcomes] | None:
        """The oldest job that is done within that time."""
        done = self._first_done(seconds)
        return (self.running.pop(done), done.result()) if done else None

    def _first_done(self, seconds: float) -> Future[Outcomes] | None:
        wait(self.running, seconds, FIRST_COMPLETED)
        return next((future for future in self.running if future.done()), None)

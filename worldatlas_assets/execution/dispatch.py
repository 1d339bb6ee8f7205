"""Keeps the workers supplied, across partitions, and stores what they send back."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

from metric_impl.evidence import Outcome
from metric_impl.job import Job
from worldatlas_assets.catalog import Entry, Partition
from worldatlas_assets.execution.interface import Executor
from worldatlas_assets.execution.jobs import job_for, keep, stored
from worldatlas_assets.execution.progress import Progress
from worldatlas_assets.planning.planner import Planner

POLL_SECONDS = 2


class Dispatcher:
    def __init__(self, planner: Planner, start: Callable[[], Executor]) -> None:
        self._planner, self._start = planner, start
        self._executor: Executor | None = None
        self.computed = 0
        self.on_poll: Callable[[], None] = lambda: None
        """Called every few seconds while workers are at work. It may raise, to stop them."""
        self._expected: Iterator[Job] = iter(())
        self._entries: dict[Job, Entry] = {}
        # Evidence, by its key.
        self._under_way: set[str] = set()
        self._made: set[str] = set()
        self._awaited: dict[str, int] = {}

    def stored(self, entry: Entry, stage: str, retry: bool) -> Outcome | None:
        """What has failed in this very run is not tried again."""
        return stored(self._planner, entry, stage, retry and self._key(entry, stage) not in self._made)

    def expect(self, work: Iterable[tuple[Partition, Collection[str]]]) -> None:
        """Names the partitions and stages to come, so that workers who would be idle can start on them."""
        catalog, evidence = self._planner.catalog, self._planner.evidence
        self._expected = (
            job
            for partition, stages in work
            for entry in catalog.entries(partition)
            for job in self._job(entry, [s for s in stages if self._key(entry, s) not in evidence.keys(s)])
        )

    def compute(
        self, subject: str, lacking: Sequence[tuple[Entry, list[str]]], retry: bool, progress: Progress
    ) -> None:
        """Returns once the store holds those stages of those entries."""
        if self._executor is None:
            self._executor = self._start()
            progress.note(f"Scoring with {self._executor.description}.")
        executor = self._executor
        self._awaited = {
            self._key(entry, stage): row for row, (entry, stages) in enumerate(lacking) for stage in stages
        }
        jobs = chain((job for each in lacking for job in self._job(*each, retry)), self._expected)
        progress.workers = executor.size
        progress.begin(subject, len(lacking))
        while True:
            while executor.has_room() and (job := next(jobs, None)):
                executor.submit(job)
            if not self._awaited:
                return
            self.on_poll()
            if finished := executor.finished(POLL_SECONDS):
                job, measured = finished
                self._keep(self._entries.pop(job), measured)
                progress.workers = executor.size
                progress.advance(measured, videos_left=len(set(self._awaited.values())))

    def _job(self, entry: Entry, stages: Collection[str], retry: bool = False) -> Iterator[Job]:
        """One job for those stages that are neither stored nor under way, if there are any."""
        lacking = []
        for stage in stages:
            if (key := self._key(entry, stage)) in self._under_way:
                continue
            # Another run, or a copy of this video, may have supplied it since.
            if self.stored(entry, stage, retry) is None:
                lacking.append(stage)
            else:
                self._awaited.pop(key, None)
        if lacking:
            job = job_for(self._planner, entry, lacking)
            self._entries[job] = entry
            self._under_way.update(self._key(entry, stage) for stage in job.stages)
            yield job

    def _keep(self, entry: Entry, measured: dict[str, Outcome]) -> None:
        keep(self._planner, entry, measured)
        self.computed += len(self._planner.registry.work(measured))
        for key in (self._key(entry, stage) for stage in measured):
            self._under_way.discard(key)
            self._awaited.pop(key, None)
            self._made.add(key)

    def _key(self, entry: Entry, stage: str) -> str:
        return str(self._planner.keys.of(entry, stage))

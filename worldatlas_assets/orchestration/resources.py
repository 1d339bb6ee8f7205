"""What a step works with: the workspace, and the workers that score."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import dagster as dg
from pydantic import Field

from metric_impl.devices import check_device
from metric_impl.errors import CannotRun, SettingsError
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.orchestration.instance import alive
from worldatlas_assets.planning.planner import Planner

DEVICE_POOL = "device"


class Session:
    """One run's hold on the workspace. Its steps share one catalog and one set of workers."""

    def __init__(
        self, root: Path, open_pipeline: Callable[[], Pipeline], shared: Pipeline | None = None
    ) -> None:
        """`shared` is the pipeline of a launcher whose runs all use that one."""
        self.root, self.shared = root, shared
        self._pipeline = cache(open_pipeline)

    @contextmanager
    def step(self, log: logging.Logger) -> Iterator[Pipeline]:
        with reporting(log):
            yield self._pipeline()


class Scoring(dg.ConfigurableResource[Session]):
    """Where the videos are scored. What is left out here comes from worldatlas.toml."""

    root: dg.ResourceDependency[Path]
    device: str | None = Field(default=None, description="auto, cpu, cuda or cuda:N.")
    workers: int | None = Field(
        default=None, description="How many workers to start on this machine, one a GPU."
    )
    scheduler: str | None = Field(
        default=None, description="The address of a standing Dask cluster to use instead."
    )

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Session]:
        assert context.run is not None
        # Opened by the first step: Dagster takes a failure here for an interruption, and would try again.
        with alive(self.root, context.run.run_id), ExitStack() as stack:
            yield Session(self.root, lambda: stack.enter_context(self._pipeline()))

    def _pipeline(self) -> Pipeline:
        if self.workers is not None and (self.workers < 1 or self.scheduler):
            raise SettingsError("Give either a scheduler or workers, and at least 1 of those.")
        device = self.device and check_device(self.device)
        return Pipeline(Planner(self.root), device, self.workers, self.scheduler)


class _Forwarding(logging.Handler):
    def __init__(self, log: logging.Logger) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.warning(self.format(record))


@contextmanager
def reporting(log: logging.Logger) -> Iterator[None]:
    """Puts our warnings in the step's log, and makes an error's message the step's failure."""
    handler, loggers = _Forwarding(log), [logging.getLogger(n) for n in ("metric_impl", "worldatlas_assets")]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield
    except (CannotRun, OSError) as error:
        raise dg.Failure(str(error)) from None
    finally:
        for logger in loggers:
            logger.removeHandler(handler)

"""Who runs the jobs: worker processes on this machine, or a Dask cluster."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec

from metric_impl.devices import describe_device, gpu_count, resolve_device
from metric_impl.errors import CannotRun, SettingsError
from metric_impl.job import Job
from metric_impl.workers.team import Team, light_team, share
from metric_impl.workers.worker import Worker, borrow, give_back
from worldatlas_assets.execution.interface import Executor
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.workspace.locks import holding


class LocalWorkers(Executor):
    def __init__(self, team: Team) -> None:
        size, self._team = len(team.workers), team
        # All are asked at once, so that they load their libraries side by side.
        with ThreadPoolExecutor(size) as askers:
            first, *_ = askers.map(lambda worker: worker.call(describe_device, team.device), team.workers)
        super().__init__(first if size == 1 else f"{size} workers, the first on {first}", size)

    def submit(self, job: Job) -> None:
        self.running[self._team.submit(job)] = job

    def close(self) -> None:
        # A GPU's memory must be free before its lock is.
        kept = not self.running and self.size == 1 and self._team.device == "cpu"
        self._team.close(dismiss=not kept)
        if kept:
            give_back(*self._team.workers)


def start_executor(
    stack: ExitStack, planner: Planner, videos: int, device: str, workers: int | None, scheduler: str | None
) -> Executor:
    """Waits until no other run of this workspace uses the same devices. `stack` releases them."""
    root, registry = planner.root, planner.registry
    if scheduler:
        if not find_spec("distributed"):
            raise CannotRun('A scheduler needs the cluster extra. In the clone: pip install ".[cluster]"')
        from worldatlas_assets.execution import cluster

        stack.enter_context(holding(root, "cluster", "using the cluster"))
        return stack.enter_context(cluster.join(scheduler, device))
    stages = [registry.stages[name] for name in registry.stages_of(planner.recipe.protocol.metrics)]
    if workers and workers > 1:
        devices = _devices(device, workers)
        team = Team([Worker(share(name, workers)) for name in devices], devices[0].partition(":")[0])
    elif not workers and (light := light_team(stages, videos, device)):
        devices, team = ["cpu"], light
    else:
        worker = borrow()
        # Asking there saves this process from importing torch.
        devices = [worker.call(resolve_device, device)]
        team = Team([worker], devices[0])
    for name in sorted(set(devices)):
        lock = f"{socket.gethostname()}-{name.replace(':', '')}"
        stack.enter_context(holding(root, lock, f"using {name}"))
    executor = LocalWorkers(team)
    stack.callback(executor.close)
    return executor


def _devices(device: str, workers: int) -> list[str]:
    if resolve_device(device) == "cpu":
        return ["cpu"] * workers
    available = 1 if ":" in device else gpu_count()
    if workers > available:
        raise SettingsError(f"{workers} workers need a GPU each, and device {device} gives {available}.")
    return [f"cuda:{index}" for index in range(workers)]

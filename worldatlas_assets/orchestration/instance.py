"""The workspace's own Dagster instance, which the CLI and the UI share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from dagster._core.instance import InstanceRef

from metric_impl.files import replacing
from worldatlas_assets.workspace.locks import holding, is_held, lock_file

CONFIGURATION = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    # Runs take turns on a device; the second slot lets a publication pass a long run.
    max_concurrent_runs: 2
"""
# Dagster would take over stdout and stderr during each run, and with them the progress bar.
OWN_TERMINAL = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
}


def home(root: Path) -> Path:
    return root / "dagster"


def open_instance(root: Path) -> dg.DagsterInstance:
    # Two first runs would race to create Dagster's tables.
    with holding(root, "dagster", "setting up Dagster"):
        if not (configuration := home(root) / "dagster.yaml").exists():
            with replacing(configuration) as temporary:
                temporary.write_text(CONFIGURATION, encoding="utf-8")
        return dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(home(root)), overrides=OWN_TERMINAL))


@contextmanager
def alive(root: Path, run_id: str) -> Iterator[None]:
    """Shows, for as long as the block lasts, that a run's process exists."""
    lock = lock_file(root, f"run-{run_id}")
    with lock:
        yield
    Path(lock.lock_file).unlink(missing_ok=True)


def fail_dead_runs(instance: dg.DagsterInstance, root: Path) -> None:
    """A killed run stays STARTED, and would hold its place in Dagster's queue for ever."""
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        marker = Path(lock_file(root, f"run-{run.run_id}").lock_file)
        if marker.exists() and not is_held(root, marker.stem):
            instance.report_run_failed(run, "Its process was killed. Finished videos are kept.")
            marker.unlink(missing_ok=True)

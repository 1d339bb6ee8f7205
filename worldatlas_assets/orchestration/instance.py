"""The workspace's own Dagster instance, which the CLI and the UI share."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import dagster as dg
import yaml
from dagster._core.instance import InstanceRef

from metric_impl.errors import SettingsError
from metric_impl.files import fingerprint, write_file
from worldatlas_assets.store.recipes import current_recipe
from worldatlas_assets.workspace.locks import holding, is_held, lock_file
from worldatlas_assets.workspace.settings import Workspace

TEMPLATE = """\
# Your own settings for Dagster. WorldAtlas lays them over its defaults whenever it starts Dagster.
telemetry:
  enabled: false
nux:
  enabled: false
"""
DEFAULTS: dict[str, Any] = {
    **yaml.safe_load(TEMPLATE),
    # One run at a time scores, and the others wait in the queue, where a publication can pass them.
    "concurrency": {"pools": {"granularity": "run", "default_limit": 1}},
    "run_queue": {"dequeue_interval_seconds": 1},
    "run_monitoring": {"enabled": True, "poll_interval_seconds": 20, "cancel_timeout_seconds": 60},
    # A run that was interrupted goes on. One that failed with a message would only fail again.
    "run_retries": {"enabled": True, "max_retries": 20, "retry_on_asset_or_op_failure": False},
}
# Dagster would take over stdout and stderr during each run, and with them the progress bar.
OWN_TERMINAL = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
}
STORED = ("history", "schedules", "storage")
UNDER_WAY = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def folder(root: Path) -> Path:
    return root / "dagster"


def settings_digest(root: Path) -> str:
    """Changes with worldatlas.toml, the protocol's file, a plug-in or the weights."""
    workspace = Workspace.open(root)
    return fingerprint(workspace.settings.model_dump_json(), current_recipe(workspace).fingerprints)


@contextmanager
def open_instance(root: Path) -> Iterator[dg.DagsterInstance]:
    """Its `root_directory` is a DAGSTER_HOME for as long as the block lasts.

    Dagster reads the path of its home as a glob and as a URL. With `[` in it, it skips the settings and
    turns telemetry on. So the home has a plain, temporary path, with links to the workspace's folder.
    """
    plain = gettempdir() if re.fullmatch(r"[\w/.-]+", gettempdir()) else "/tmp"
    with TemporaryDirectory(prefix="worldatlas-", dir=plain, ignore_cleanup_errors=True) as home:
        # Two first runs would race to create Dagster's tables.
        with holding(root, "dagster", "setting up Dagster"):
            for name in STORED:
                (folder(root) / name).mkdir(parents=True, exist_ok=True)
                Path(home, name).symlink_to((folder(root) / name).absolute())
            if not (own := folder(root) / "dagster.yaml").exists():
                write_file(own, TEMPLATE)
            try:
                Path(home, "dagster.yaml").write_text(yaml.safe_dump(_settings(own)), encoding="utf-8")
                reference = InstanceRef.from_dir(home, overrides=OWN_TERMINAL)
            except (yaml.YAMLError, dg.DagsterInvalidConfigError) as error:
                raise SettingsError(f"Correct or delete {own}: {error}") from error
            instance = dg.DagsterInstance.from_ref(reference)
        with instance:
            yield instance


def _settings(path: Path) -> dict[str, Any]:
    own = yaml.safe_load(path.read_bytes()) or {}
    if not isinstance(own, dict):
        raise yaml.YAMLError("it must hold settings, such as `telemetry:`.")
    # Dagster refuses both at once.
    clashing = "run_queue" if "run_coordinator" in own else None
    return dict(_laid_over({key: value for key, value in DEFAULTS.items() if key != clashing}, own))


def _laid_over(below: Any, above: Any) -> Any:
    if isinstance(below, Mapping) and isinstance(above, Mapping):
        return {key: _laid_over(below.get(key), above.get(key)) for key in {**below, **above}}
    return below if above is None else above


@contextmanager
def alive(root: Path, run_id: str) -> Iterator[None]:
    """Shows, for as long as the block lasts, that a run's process exists."""
    lock = lock_file(root, f"run-{run_id}")
    try:
        with lock:
            yield
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)


def end_dead_runs(instance: dg.DagsterInstance, root: Path, servers_down: bool = False) -> None:
    """Dagster ends a dead run only through the server that launched it. These have lost theirs, or had none.

    While the servers are up, a run that shows no sign of life may be about to.
    """
    for run in instance.get_runs(dg.RunsFilter(statuses=UNDER_WAY)):
        marker = Path(lock_file(root, f"run-{run.run_id}").lock_file)
        if (servers_down or marker.exists()) and not is_held(root, marker.stem):
            marker.unlink(missing_ok=True)
            # It may have ended by itself in this very moment.
            if (latest := instance.get_run_by_id(run.run_id)) is None or latest.is_finished:
                continue
            if latest.status == dg.DagsterRunStatus.CANCELING:
                instance.report_run_canceled(latest)
            else:
                instance.report_run_failed(latest, "It was interrupted. Finished videos are kept.")

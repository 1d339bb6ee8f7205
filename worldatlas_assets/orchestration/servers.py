"""`dagster dev` for one workspace: kept in step with the settings, and ended with all that it has started."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from dagster._daemon.auto_run_reexecution import event_log_consumer

from metric_impl.errors import CannotRun
from metric_impl.weights.checkpoints import FOLDER_VARIABLE
from worldatlas_assets.orchestration import partitions
from worldatlas_assets.orchestration.instance import end_dead_runs, folder, open_instance, settings_digest
from worldatlas_assets.orchestration.names import LOCATION
from worldatlas_assets.planning.guard import absences
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.workspace.layout import WORKSPACE_VARIABLE
from worldatlas_assets.workspace.locks import is_held, lock_file

WORKSPACE_YAML = f"""\
load_from:
  - python_module:
      module_name: worldatlas_assets.definitions
      location_name: {LOCATION}
"""
# Dagster's own shutdown leaves its runs going. This shell waits for our end of a pipe to close, which it
# does however we die, and then kills its process group. Everything that we store survives that.
WATCHDOG = "trap '' HUP INT TERM; read _; kill -s KILL 0"
STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
POLL_SECONDS = 1
LOG_LINES_SHOWN = 15


def serve(root: Path, port: int, say: Callable[[str], object]) -> None:
    """Returns on Ctrl-C, SIGTERM or SIGHUP; raises if Dagster stops by itself."""
    if is_held(root, "ui"):
        raise CannotRun("`worldatlas ui` is running for this workspace already.")
    planner = Planner(root)
    for absence in absences(planner):
        say(f"Nothing is scored or published while these are away: {absence}")
    # nohup has set SIGHUP to be ignored, and means it.
    for number in STOPPING:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), lock_file(root, "ui"), open_instance(root) as instance:
        partitions.register(instance, list(planner.catalog.models), list(planner.catalog.suites))
        _retry_from_now_on(instance)
        end_dead_runs(instance, root, servers_down=True)
        try:
            with _dagster_dev(root, Path(instance.root_directory), port) as process:
                _watch(root, port, process, say)
        finally:
            end_dead_runs(instance, root, servers_down=True)


def _retry_from_now_on(instance: dg.DagsterInstance) -> None:
    """A daemon that starts for the first time passes over all earlier failures, such as those found now."""
    kinds, cursors = event_log_consumer.DAGSTER_EVENT_TYPES, instance.daemon_cursor_storage
    if not cursors.get_cursor_values(set(map(event_log_consumer._create_cursor_key, kinds))):
        now = instance.event_log_storage.get_maximum_record_id() or 0
        event_log_consumer._persist_cursors(instance, dict.fromkeys(kinds, now))


@contextmanager
def _dagster_dev(root: Path, home: Path, port: int) -> Iterator[subprocess.Popen[bytes]]:
    (home / "workspace.yaml").write_text(WORKSPACE_YAML, encoding="utf-8")
    relative = (name for name in (FOLDER_VARIABLE, "WORLDATLAS_REFERENCE") if os.environ.get(name))
    environment = os.environ | {
        name: str(Path(os.environ[name]).expanduser().absolute()) for name in relative
    }
    # With TMPDIR, Dagster's sockets and scratch files go when the home does.
    environment |= {"DAGSTER_HOME": str(home), "TMPDIR": str(home), WORKSPACE_VARIABLE: str(root)}
    command = [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "--host", "127.0.0.1"]
    with (
        _log(root).open("wb") as log,
        subprocess.Popen(["sh", "-c", WATCHDOG], stdin=subprocess.PIPE, process_group=0) as watchdog,
        subprocess.Popen(
            [*command, "--port", str(port), "--log-level", "warning"],
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=watchdog.pid,
        ) as process,
    ):
        try:
            yield process
        finally:
            for number in STOPPING:
                signal.signal(number, signal.SIG_IGN)
            os.killpg(watchdog.pid, signal.SIGKILL)


def _watch(root: Path, port: int, process: subprocess.Popen[bytes], say: Callable[[str], object]) -> None:
    address = f"http://127.0.0.1:{port}"
    loaded, problem, is_up = settings_digest(root), None, False
    while process.poll() is None:
        time.sleep(POLL_SECONDS)
        if not is_up:
            if is_up := _ask(address, "{ version }"):
                say(f"Dagster is at {address}. What is stale, and its cost: {address}/assets/plan")
            continue
        try:
            current = settings_digest(root)
        except (CannotRun, OSError) as error:
            if problem != (problem := str(error)):
                say(f"Error: {problem}")
            continue
        reload = (
            f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }} }}'
        )
        if (problem or current != loaded) and _ask(address, reload):
            loaded, problem = current, None
            say("The settings have changed, and Dagster has reloaded them.")
    lines = _log(root).read_text(encoding="utf-8", errors="replace").splitlines()[-LOG_LINES_SHOWN:]
    raise CannotRun("\n".join([f"Dagster has stopped. {_log(root)} ends with:", *lines]))


def _ask(address: str, query: str) -> bool:
    body, headers = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    unproxied = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        suppress(OSError),
        unproxied.open(urllib.request.Request(f"{address}/graphql", body, headers), None, 180),
    ):
        return True
    return False


def _log(root: Path) -> Path:
    return folder(root) / "ui.log"

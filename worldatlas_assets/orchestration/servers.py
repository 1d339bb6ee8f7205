"""Dagster's webserver and daemon for one workspace."""

import os
import signal
import subprocess
import sys
import time
from importlib.metadata import entry_points
from pathlib import Path

from metric_impl.errors import CannotRun
from worldatlas_assets.orchestration import partitions
from worldatlas_assets.orchestration.instance import home, open_instance
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.workspace.layout import WORKSPACE_VARIABLE
from worldatlas_assets.workspace.locks import is_held, lock_file

# The same location as in the repository's workspace.yaml, so that both show one history.
WORKSPACE_YAML = """\
load_from:
  - python_module:
      module_name: worldatlas_assets.definitions
      location_name: worldatlas
"""


def serve(root: Path, port: int) -> None:
    """Returns on Ctrl-C or SIGTERM; raises if either server stops by itself."""
    if is_held(root, "ui"):
        raise CannotRun("`worldatlas ui` is running for this workspace already.")
    catalog = Planner(root).catalog
    with open_instance(root) as instance:
        partitions.register(instance, list(catalog.models), list(catalog.suites))
    (home(root) / "workspace.yaml").write_text(WORKSPACE_YAML, encoding="utf-8")
    environment = {**os.environ, "DAGSTER_HOME": str(home(root)), WORKSPACE_VARIABLE: str(root)}
    common = ["-w", "workspace.yaml", "--log-level", "warning", "--code-server-log-level", "warning"]
    commands = {
        "webserver": [*_script("dagster-webserver"), "--host", "127.0.0.1", "--port", str(port)],
        "daemon": [*_script("dagster-daemon"), "run"],
    }
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    servers: dict[str, subprocess.Popen[bytes]] = {}
    with lock_file(root, "ui"):
        try:
            for name, command in commands.items():
                servers[name] = subprocess.Popen([*command, *common], cwd=home(root), env=environment)
            while not (stopped := [name for name, server in servers.items() if server.poll() is not None]):
                time.sleep(0.5)
            raise CannotRun(f"Dagster's {stopped[0]} stopped; its message is above.")
        except KeyboardInterrupt:
            pass
        finally:
            for server in servers.values():
                server.terminate()
            for server in servers.values():
                server.wait()


def _script(name: str) -> list[str]:
    """A dependency's command, which tools like pipx do not put on the PATH."""
    [script] = entry_points(group="console_scripts", name=name)
    return [sys.executable, "-c", f"from {script.module} import {script.attr} as main; main()"]

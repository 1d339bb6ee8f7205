import shutil
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.pipeline.suites import Bench
from worldatlas_assets.orchestration.build import build_definitions
from worldatlas_assets.orchestration.instance import open_instance
from worldatlas_assets.planning.planner import Planner

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "threads_per_worker": 1,
    "silence_logs": 50,
}
CHANGE_ONLY = 'metrics = ["change"]'


class Fragile(Bench):
    """A workspace that scores with fragile.py."""

    @classmethod
    def make(cls, root, overrides=CHANGE_ONLY, **options):
        bench = super().make(root, overrides=overrides, **options)
        shutil.copy(Path(__file__).with_name("fragile.py"), root)
        bench.configure('plugins = ["fragile.py"]')
        (root / "fates").mkdir()
        return bench

    def doom(self, name, fate):
        """`name` is MODEL-CASE, or all. With no fate, the video behaves again."""
        (self.root / "fates" / name).write_text(fate)

    def seen(self):
        """The video, the process and whether the frames were in memory, for each time that the pass ran."""
        return [line.split() for line in (self.root / "fates" / "log").read_text().splitlines()]

    def stalled(self):
        """The process that is stalling, once there is one."""
        marker = self.root / "fates" / "stalled"
        marker.unlink(missing_ok=True)
        return psutil.Process(int(eventually(marker.read_text)))

    def definitions(self):
        return build_definitions(self.root, Planner(self.root).recipe)

    def runs(self):
        """Oldest first."""
        with open_instance(self.root) as instance:
            return instance.get_runs(ascending=True)

    def reasons(self, metric="change"):
        return [row[4] for row in self.scores() if row[2] == metric]


def eventually(condition, seconds=400):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.2)
    pytest.fail(f"{condition.__name__} did not come true")


def assert_ended(processes, seconds=30):
    def running():
        with suppress(psutil.NoSuchProcess):
            return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
        return processes

    try:
        eventually(lambda: not running(), seconds)
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()

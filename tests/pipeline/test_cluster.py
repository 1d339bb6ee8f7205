"""Real Dask clusters on loopback."""

import os

from distributed import LocalCluster

from tests.pipeline.suites import Bench

# Runs in each worker. The first video that any worker opens kills it once; case1 of `slow` always does.
SABOTAGE = """
import os, signal
from metric_impl import engine
def sabotaged(path, open_video=engine.open_video):
    try:
        os.mkdir({marker!r})
        os.kill(os.getpid(), signal.SIGKILL)
    except FileExistsError:
        if str(path).endswith("slow/image_dynamic/case1.mp4"):
            os.kill(os.getpid(), signal.SIGKILL)
    return open_video(path)
engine.open_video = sabotaged
"""


def test_scores_are_the_same_for_any_number_of_workers(bench, scored):
    environment = dict(os.environ)
    assert bench.run("--workers", 2) == (4, 0)
    assert bench.scores() == scored.scores()
    assert dict(os.environ) == environment


def test_a_killed_worker_and_a_video_that_crashes_its_worker(tmp_path, scored, monkeypatch):
    bench = Bench.make(tmp_path / "bench")
    monkeypatch.setattr(os, "environ", os.environ.copy())  # Nannies write to it.
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    sabotage = SABOTAGE.format(marker=str(tmp_path / "killed"))
    with LocalCluster(
        n_workers=2, preload=[sabotage], scheduler_kwargs={"allowed_failures": 1}, **options
    ) as cluster:
        bench.configure(f'scheduler = "{cluster.scheduler_address}"')
        assert bench.run() == (4, 0)
    assert (tmp_path / "killed").exists()
    assert bench.scores()[:3] == scored.scores()[:3]
    assert bench.scores()[3][3:] == ("failed", "worker_lost", None, None)
    assert bench.run("--workers", 1) == (1, 3)
    assert bench.scores() == scored.scores()


def test_more_workers_than_gpus_are_refused(bench, monkeypatch):
    for module in ("metric_impl.devices", "worldatlas_assets.execution.executors"):
        monkeypatch.setattr(f"{module}.gpu_count", lambda: 2)
    result = bench.cli("run", "--workers", 3)
    assert result.exit_code == 2
    assert "3 workers need a GPU each" in result.stderr

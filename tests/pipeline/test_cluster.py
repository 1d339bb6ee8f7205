"""Real Dask clusters on loopback."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster

from tests.orchestration.support import LOOPBACK, Fragile
from worldatlas_assets.execution import cluster as joining


@pytest.fixture
def fragile(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())  # Nannies write to it.
    return Fragile.make(tmp_path / "bench")


def test_a_crashing_video_and_a_killed_worker_cost_no_other_video(tmp_path, fragile):
    fragile.doom("slow-case0", "crash")
    fragile.doom("fast-case1", "kill the dask worker once")
    with LocalCluster(n_workers=2, scheduler_kwargs={"allowed_failures": 0}, **LOOPBACK) as cluster:
        fragile.configure(f'scheduler = "{cluster.scheduler_address}"')
        assert fragile.run() == (4, 0)
    assert fragile.reasons() == [None, None, "worker_lost", None]
    fragile.doom("slow-case0", "")
    assert fragile.run("--workers", 1) == (1, 3)
    local = Fragile.make(tmp_path / "local")
    local.run()
    assert fragile.scores() == local.scores()


@pytest.mark.slow
def test_a_video_that_kills_every_dask_worker_it_meets_is_a_row(fragile):
    fragile.doom("slow-case0", "kill the dask worker")
    with LocalCluster(n_workers=1, scheduler_kwargs={"allowed_failures": 1}, **LOOPBACK) as cluster:
        assert fragile.run("--scheduler", cluster.scheduler_address) == (4, 0)
    assert fragile.reasons() == [None, None, "worker_lost", None]


@pytest.mark.parametrize(
    ("lose", "message"),
    [
        (lambda cluster: cluster.scale(0), "has lost all its workers"),
        pytest.param(lambda cluster: cluster.close(), "cluster at", marks=pytest.mark.slow),
    ],
)
def test_losing_the_cluster_ends_the_run_with_a_message(fragile, monkeypatch, lose, message):
    monkeypatch.setattr(joining, "NO_WORKER_SECONDS", 1)
    fragile.doom("slow-case0", "stall")
    with LocalCluster(n_workers=1, **LOOPBACK) as cluster, ThreadPoolExecutor() as threads:
        threads.submit(lambda: (fragile.stalled(), lose(cluster)))
        result = fragile.cli("run", "--scheduler", cluster.scheduler_address)
    assert result.exit_code == 1
    assert message in result.stderr
    assert "Finished videos are kept" in result.stderr

"""Worker processes on this machine: crashes, a failing GPU, and what is shared between videos."""

import os
import signal

import psutil
import pytest

from metric_impl.workers.worker import probe
from tests.orchestration.support import Fragile, assert_ended
from tests.pipeline.suites import MAGNITUDE_ONLY
from worldatlas_assets.execution import executors

SLOW_CASE0_LOST = [None, None, "worker_lost", None]


def test_a_video_that_crashes_the_process_is_a_row_and_costs_no_other_metric(tmp_path):
    bench = Fragile.make(tmp_path / "bench", MAGNITUDE_ONLY)
    bench.doom("slow-case0", "crash")
    result = bench.cli("run")
    assert result.exit_code == 0
    assert "slow, case0: It stopped its worker each time" in result.stderr
    assert "Segmentation fault" in result.stderr
    assert bench.reasons() == SLOW_CASE0_LOST
    assert bench.reasons("motion_magnitude") == [None] * 4
    bench.doom("slow-case0", "")
    assert bench.run() == (1, 7)
    assert bench.reasons() == [None] * 4


def test_a_crash_while_reading_ahead_is_not_blamed_on_the_video_being_scored(tmp_path):
    bench = Fragile.make(tmp_path / "bench", MAGNITUDE_ONLY)
    bench.video("slow", 1).with_suffix(".poison").touch()
    bench.run()
    assert bench.reasons() == bench.reasons("motion_magnitude") == [None, None, None, "worker_lost"]


def test_a_format_is_probed_in_a_worker(fragile):
    assert probe(fragile.video("slow", 0)) == {"width": 192, "height": 128, "frames": 4, "fps": 8}
    assert probe(fragile.root / "manifest.jsonl") is None


@pytest.mark.parametrize("fate", [pytest.param("crash once", marks=pytest.mark.slow), "lose the gpu once"])
def test_an_accident_restarts_the_worker_and_blames_nobody(fragile, fate):
    fragile.doom("fast-case1", fate)
    assert fragile.run() == (4, 0)
    assert fragile.reasons() == [None] * 4
    first, second = [process for name, process, _ in fragile.seen() if name == "fast-case1"]
    assert first != second


def test_a_device_that_fails_on_every_video_stops_the_run_and_blames_none(fragile):
    fragile.doom("all", "lose the gpu")
    result = fragile.cli("run")
    assert result.exit_code == 1
    assert "The GPU failed" in result.stderr
    assert "on any video" in result.stderr
    assert not fragile.evidence()


@pytest.mark.parametrize(
    ("fate", "reason"), [("io error", "io_error"), ("run out of memory", "out_of_memory")]
)
def test_transient_failures_are_tried_again_by_the_next_run_only(fragile, fate, reason):
    fragile.doom("slow-case0", f"{fate} once")
    assert fragile.run() == (4, 0)
    assert fragile.reasons() == [None, None, reason, None]
    assert fragile.run() == (1, 3)
    assert fragile.reasons() == [None] * 4


def test_a_video_replaced_while_it_is_scored_poisons_no_cache(fragile):
    original = fragile.video("slow", 0).read_bytes()
    fragile.doom("slow-case0", "be replaced once")
    fragile.run()
    fragile.video("slow", 0).write_bytes(original)
    assert fragile.run() == (1, 3)


def test_passes_share_one_decode_and_one_worker_serves_every_run(tmp_path):
    alone, together = Fragile.make(tmp_path / "alone"), Fragile.make(tmp_path / "together", MAGNITUDE_ONLY)
    assert (alone.run(), together.run()) == ((4, 0), (8, 0))
    assert [held for *_, held in alone.seen() + together.seen()] == ["False"] * 4 + ["True"] * 4
    assert len({process for _, process, _ in alone.seen() + together.seen()} - {str(os.getpid())}) == 1
    assert alone.scores() == [row for row in together.scores() if row[2] == "change"]


def test_several_workers_give_the_same_scores_and_start_on_the_next_partition(tmp_path):
    one, two = (Fragile.make(tmp_path / name, cases=1) for name in ("one", "two"))
    one.run()
    two.configure("workers = 2")
    assert two.run() == (2, 0)
    assert two.scores() == one.scores()
    assert len({process for _, process, _ in two.seen()}) == 2


def test_more_workers_than_gpus_are_refused(fragile, monkeypatch):
    monkeypatch.setattr(executors, "gpu_count", lambda: 2)
    monkeypatch.setattr(executors, "resolve_device", lambda _: "cuda:0")
    result = fragile.cli("run", "--workers", 3)
    assert result.exit_code == 2
    assert "3 workers need a GPU each" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
def test_the_worker_ends_with_its_parent(fragile, number):
    fragile.doom("slow-case1", "stall")
    with fragile.spawn("run", start_new_session=True) as run:
        worker = fragile.stalled()
        assert worker.ppid() == run.pid
        processes = psutil.Process(run.pid).children(recursive=True)
        # Ctrl-C reaches the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
        assert_ended(processes)
        assert "Traceback" not in run.communicate()[1]

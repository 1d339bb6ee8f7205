"""The sensor launches from what is stale and which runs are alive."""

import shutil
from urllib.parse import unquote

import dagster as dg
import pytest
import yaml

from tests.orchestration.support import CHANGE_ONLY, Fragile
from worldatlas_assets.orchestration import sensors
from worldatlas_assets.orchestration.instance import alive, open_instance

BACKFILL, Status = "backfill_what_is_stale", dg.DagsterRunStatus


class Watcher:
    def __init__(self, bench, instance):
        self.bench, self.instance, self.cursor, self.definitions = bench, instance, None, bench.definitions()

    def tick(self):
        """The name of the job that it launches, if any."""
        options = {"instance_ref": self.instance.get_ref(), "cursor": self.cursor}
        with dg.build_sensor_context(definitions=self.definitions, **options) as context:
            result = self.definitions.resolve_sensor_def("watch_workspace").evaluate_tick(context)
        self.cursor, self.said = result.cursor, result.skip_message
        if result.asset_events:
            self.plan, self.check = result.asset_events
        [self.request] = result.run_requests or [None]
        return self.request and self.request.job_name

    def record(self, status):
        """Enters the requested run in the run log."""
        run = dg.DagsterRun(self.request.job_name, tags=self.request.tags, status=status)
        return self.instance.add_run(run)


@pytest.fixture(scope="module")
def scored_fragile(tmp_path_factory):
    bench = Fragile.make(tmp_path_factory.mktemp("sensor") / "bench")
    bench.run()
    return bench


@pytest.fixture
def watcher(scored_fragile, tmp_path, monkeypatch):
    for name in ("SETTLE_SECONDS", "REST_SECONDS", "REST_PER_LOOK", "SECONDS_BETWEEN_ATTEMPTS"):
        monkeypatch.setattr(sensors, name, 0)
    bench = Fragile(shutil.copytree(scored_fragile.root, tmp_path / "bench"))
    with open_instance(bench.root) as instance:
        yield Watcher(bench, instance)


def test_it_waits_for_a_copy_registers_the_model_and_scores_only_if_asked(watcher, monkeypatch):
    bench = watcher.bench
    shutil.copytree(bench.root / "predictions" / "slow", bench.root / "predictions" / "new")
    with monkeypatch.context() as patch:
        patch.setattr(sensors, "SETTLE_SECONDS", 3600)
        assert watcher.tick() is None
    assert watcher.instance.get_dynamic_partitions("model") == ["fast", "slow"]
    assert watcher.tick() != BACKFILL
    assert watcher.instance.get_dynamic_partitions("model") == ["fast", "slow", "new"]
    assert "1 of 3 cells" in watcher.plan.description
    launchpad = unquote(watcher.plan.metadata["action"].value.removesuffix(")").partition("config=")[2])
    assert launchpad.startswith("# 1 of 3 cells")
    assert dg.validate_run_config(
        watcher.definitions.resolve_job_def(BACKFILL), dict(yaml.safe_load(launchpad))
    )
    bench.configure("auto_score = true")
    assert watcher.tick() == BACKFILL


def test_interrupted_work_is_launched_again_and_failing_work_not_for_ever(watcher):
    watcher.bench.film("slow", 0, pan=5)
    watcher.bench.configure("auto_score = true")
    assert watcher.tick() == BACKFILL
    run = watcher.record(Status.STARTED)
    with alive(watcher.bench.root, run.run_id):
        assert watcher.tick() is None
    # What kill -9 leaves.
    (watcher.bench.root / "locks" / f"run-{run.run_id}.lock").touch()
    for _ in range(2):
        assert watcher.tick() == BACKFILL
        watcher.record(Status.FAILURE)
    assert watcher.tick() is None
    assert "3 runs" in watcher.said
    watcher.bench.film("slow", 0, pan=6)
    assert watcher.tick() == BACKFILL
    watcher.record(Status.CANCELED)
    assert watcher.tick() is None


def test_a_video_that_always_fails_launches_nothing(watcher):
    watcher.bench.film("slow", 0, pan=5)
    watcher.bench.doom("slow-case0", "io error")
    watcher.bench.configure("auto_score = true")
    watcher.bench.run()
    assert watcher.tick() is None
    assert not watcher.check.passed


def test_an_edit_leaves_the_board_and_changing_back_publishes_although_another_cell_is_stale(watcher):
    bench = watcher.bench
    bench.override('metrics = ["change", "motion_magnitude"]')
    assert watcher.tick() is None
    bench.override(CHANGE_ONLY, "change.calibration.std = 0.5")
    assert watcher.tick() is None
    bench.run()
    assert watcher.tick() is None
    assert watcher.check.passed
    bench.film("slow", 0, pan=5)
    bench.override(CHANGE_ONLY)
    assert watcher.tick() == "publish"


def test_a_bad_parameter_and_an_absent_disk_are_said_plainly_and_change_nothing(watcher, tmp_path):
    bench = watcher.bench
    bench.configure("auto_score = true")
    bench.override(CHANGE_ONLY, "flow.max_sid = 3")
    assert watcher.tick() is None
    assert watcher.said.endswith("Did you mean 'flow.max_side'?")
    bench.override(CHANGE_ONLY)
    (bench.root / "predictions" / "slow").rename(tmp_path / "away")
    assert watcher.tick() is None
    assert watcher.said.startswith("Files behind the published results are away")
    assert (watcher.check.description, watcher.check.severity) == (watcher.said, dg.AssetCheckSeverity.ERROR)
    assert watcher.instance.get_dynamic_partitions("model") == ["fast", "slow"]

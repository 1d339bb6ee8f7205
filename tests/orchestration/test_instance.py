"""Dagster's settings and run log, wherever the workspace lies and whatever its dagster.yaml holds."""

import pytest

from tests.orchestration.support import Fragile
from worldatlas_assets.orchestration.instance import open_instance

RELEASED = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    # Runs take turns on a device; the second slot lets a publication pass a long run.
    max_concurrent_runs: 2
"""


def write_settings(root, text):
    (root / "dagster").mkdir()
    (root / "dagster" / "dagster.yaml").write_text(text)


def test_any_path_keeps_telemetry_off_and_the_run_log_inside_the_workspace(tmp_path):
    bench = Fragile.make(tmp_path / "a [b] c?d=1 #e 100%41 *")
    with open_instance(bench.root) as instance:
        assert not instance.telemetry_enabled
    bench.run()
    assert list(tmp_path.iterdir()) == [bench.root]
    with open_instance(bench.root.rename(tmp_path / "moved")) as instance:
        assert {run.job_name for run in instance.get_runs()} == {"score", "publish"}


def test_an_edited_file_of_the_last_release_gets_the_new_defaults_and_stays_as_it_is(tmp_path):
    edited = RELEASED.replace("runs: 2", "runs: 3") + "run_retries: {max_retries: 1}  # Mine.\n"
    write_settings(tmp_path, edited)
    with open_instance(tmp_path) as instance:
        concurrency = instance.get_concurrency_config()
        assert concurrency.run_queue_config.max_concurrent_runs == 3
        assert concurrency.pool_config.default_pool_limit == 1
        assert (instance.run_retries_enabled, instance.run_retries_max_retries) == (True, 1)
    assert (tmp_path / "dagster" / "dagster.yaml").read_text() == edited


@pytest.mark.parametrize(
    "text", ["", "telemetry:", "run_coordinator: {module: dagster, class: DefaultRunCoordinator}"]
)
def test_telemetry_is_off_unless_it_is_asked_for(tmp_path, text):
    write_settings(tmp_path, text)
    with open_instance(tmp_path) as instance:
        assert not instance.telemetry_enabled


@pytest.mark.parametrize("text", ["telemetry: [", "telemetri: {}", "words"])
def test_a_broken_file_is_named(fragile, text):
    write_settings(fragile.root, text)
    result = fragile.cli("run")
    assert result.exit_code == 2
    assert str(fragile.root / "dagster" / "dagster.yaml") in result.stderr

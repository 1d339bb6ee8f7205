import json
import os
import shutil
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings
from typer.testing import CliRunner

MAIN = sys.modules["__main__"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Result:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


def run_cli(*args):
    from worldatlas_assets.cli import cli as commands

    result = CliRunner().invoke(commands, [str(arg) for arg in args], catch_exceptions=False)
    return Result(result.exit_code, result.stdout, result.stderr)


@pytest.fixture(scope="session")
def cli():
    return run_cli


@pytest.fixture(scope="session", autouse=True)
def own_user_folders(tmp_path_factory):
    """Tests neither read nor change the user's workspace, checkpoints and pins. SAM 2.1 stays in reach."""
    from huggingface_hub.constants import HF_HUB_CACHE

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
        for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("user")))
        for name in ("WORLDATLAS_WEIGHTS", "WORLDATLAS_WORKSPACE", "DAGSTER_HOME"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def own_main_module():
    """Streamlit's AppTest leaves its page as `__main__`, which every spawned process would then run."""
    sys.modules["__main__"] = MAIN


@pytest.fixture(scope="session")
def generated_checkpoints(tmp_path_factory):
    from metric_impl.weights.containers import write_generated

    folder = tmp_path_factory.mktemp("weights")
    for name in ("sea_raft", "bootstapir", "track_autoencoder", "chronometer"):
        write_generated(name, folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def generated_weights(generated_checkpoints, monkeypatch):
    monkeypatch.setenv("WORLDATLAS_WEIGHTS", str(generated_checkpoints))
    return generated_checkpoints


def require(present, what):
    """CI has everything, so there a skip would hide a broken installation."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


@pytest.fixture(scope="session")
def sam2_tiny():
    from metric_impl.weights.checkpoints import locate

    require(locate("sam2_tiny"), "needs SAM 2.1: worldatlas weights pull sam2_tiny")


@pytest.fixture(scope="session")
def six_metric_workspace(tmp_path_factory, generated_checkpoints, sam2_tiny):
    """Scored under two revisions of the official protocol, at reduced sizes. Copy it before changing it."""
    from tests.pipeline.suites import score_six_metrics

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORLDATLAS_WEIGHTS", str(generated_checkpoints))
        return score_six_metrics(tmp_path_factory.mktemp("six"))


def pytest_collection_modifyitems(items):
    """The long files go first, so that no core waits for one at the end."""
    first = ("tracks", "orchestration", "masking", "phyfps", "weights", "motion", "library", "pipeline")
    rank = {folder: place for place, folder in enumerate(first)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(first)))

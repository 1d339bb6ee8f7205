import shutil

import pytest

from tests.pipeline.suites import Bench


@pytest.fixture
def bench(tmp_path):
    """Two models on two cases, not scored yet."""
    return Bench.make(tmp_path / "bench")


@pytest.fixture(scope="session")
def scored_original(tmp_path_factory):
    bench = Bench.make(tmp_path_factory.mktemp("scored"))
    assert bench.run() == (4, 0)
    return bench


@pytest.fixture
def scored(scored_original, tmp_path):
    return Bench(shutil.copytree(scored_original.root, tmp_path / "scored"))


@pytest.fixture
def six(six_metric_workspace, generated_weights, tmp_path):
    return Bench(shutil.copytree(six_metric_workspace, tmp_path / "six"))

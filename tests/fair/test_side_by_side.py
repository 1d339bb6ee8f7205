"""Many files under `fair` get a worker on each core, through every interface."""

from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from metric_impl import score_video, score_videos
from metric_impl.errors import SettingsError
from metric_impl.inputs.encode import write_h264
from metric_impl.passes.fair import SALIENCE, SPEED
from metric_impl.registry import load_registry
from metric_impl.workers import team
from tests.fair.films import film

COUNT = team.WORTH_A_TEAM
SPEED_ONLY = {"protocol": "fair", "metrics": ["motion_speed"], "device": "cpu"}


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(team, "cores", lambda: 2)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**33))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("predictions") / "model").mkdir()
    for n in range(COUNT):
        write_h264(folder / f"{n}.mp4", film((0.05 * n, 0), fps=8, seconds=1.2).frames, 8)
    return sorted(folder.iterdir())


def children():
    return {child.pid for child in psutil.Process().children()}


def test_the_library_gives_the_same_scores_in_order_and_leaves_no_worker(files, sam2_tiny):
    options, before = {"protocol": "fair", "device": "cpu"}, children()
    items = [{"video": path, "masks": [film().mask]} for path in files]
    scores = score_videos([*items, "absent.mp4"], **options)
    found = [next(scores) for _ in items]
    assert len(children() - before) == 2
    with pytest.raises(SettingsError, match="does not exist"):
        next(scores)
    assert children() <= before
    assert found[-1]["subject_salience"].raw > 0.5
    assert found == [score_video(**item, **options) for item in items]


def test_leaving_the_loop_early_ends_the_workers(files):
    before = children()
    for _ in score_videos(files, **SPEED_ONLY):
        assert len(children() - before) == 2
        break
    assert children() <= before


def test_frames_in_memory_stay_in_the_callers_process():
    before, frames = children(), np.stack(film(fps=4).frames)
    assert all(children() <= before for _ in score_videos([frames] * COUNT, fps=4, **SPEED_ONLY))


def test_score_prints_each_file_with_its_own_score(files, cli):
    rows = cli("score", *files, "--protocol=fair", "--metric=motion_speed", "--json").rows
    assert [row["sample_id"] for row in rows] == [path.stem for path in files]
    assert [row["raw"] for row in rows] == pytest.approx(0.05 * np.arange(COUNT), rel=0.1)


def test_run_starts_a_worker_on_each_core(files, cli, tmp_path):
    cli("init", tmp_path, "--predictions", files[0].parents[1], "--protocol=fair")
    result = cli("run", "-w", tmp_path, "--metric=motion_speed", "--device=cpu")
    assert "Scoring with 2 workers, the first on cpu (1 thread)" in result.stderr
    assert f"{COUNT} scored" in result.stderr


def test_few_videos_heavy_networks_a_gpu_or_little_memory_get_no_team(monkeypatch):
    light = [SPEED, SALIENCE]
    assert len(team.light_team(light, COUNT, "cpu").workers) == 2
    assert team.light_team(light, COUNT - 1, "cpu") is None
    assert team.light_team(load_registry().stages.values(), COUNT, "cpu") is None
    monkeypatch.setattr(team, "resolve_device", lambda name: {"cuda": "cuda:0"}.get(name, name))
    assert team.light_team(light, COUNT, "cuda") is None
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**30))
    assert team.light_team(light, COUNT, "cpu") is None

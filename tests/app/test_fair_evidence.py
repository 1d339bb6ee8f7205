"""The Case page under the protocol `fair`, on videos that were really scored."""

import re

import numpy as np
import pytest

from metric_impl.inputs.video import open_video
from tests.app.reading import View
from tests.conftest import run_cli
from tests.pipeline.suites import HEIGHT, WIDTH, Bench, disc
from worldatlas_app import charts, pictures
from worldatlas_assets.store.evidence import EvidenceStore


@pytest.fixture(scope="module")
def bench(tmp_path_factory, sam2_tiny):
    models = {"mover": {"move": 3}}
    bench = Bench.make(tmp_path_factory.mktemp("fair"), models, 1, "fair", overrides="", frames=12)
    assert run_cli("run", "--workspace", bench.root).exit_code == 0
    return bench


def stored(bench, stage):
    store = EvidenceStore(bench.root)
    [key] = store.keys(stage)
    return store.read(stage, key)


def test_the_page_shows_the_clip_and_curves_whose_means_are_the_raw_values(bench):
    view = View(bench.root, "case")
    raws = re.findall(r"raw (\d\.\d+)", view.text)
    means = [re.search(rf"{name}: mean (\S+)", view.text)[1] for name in ("picture", "Salience")]
    assert means == raws
    assert all(f'aria-label="{name}"' in view.html for name in ("Tracked subject", "Counted motion"))
    assert (len(view.plots()), view.text.count("Seconds"), view.text.count("Short sides a second")) == (
        3,
        3,
        2,
    )


@pytest.mark.parametrize(
    ("stage", "draw"), [("salience", pictures.subject_frames), ("speed", pictures.counted_frames)]
)
def test_the_pictures_follow_the_subject(bench, stage, draw):
    frames = list(draw(stored(bench, stage), open_video(bench.video("mover", 0))))
    source = list(open_video(bench.video("mover", 0)).frames())[8]
    plain = pictures.fit(source, pictures.LONG_SIDE, enlarge=True).astype(int)
    marked = np.ptp(frames[8], axis=2) > 0 if stage == "speed" else (frames[8] != plain).any(axis=2)
    centre = np.argwhere(marked).mean(axis=0) / marked.shape * (HEIGHT, WIDTH)
    assert len(frames) == 12
    assert centre == pytest.approx(np.argwhere(disc(3 * 8)).mean(axis=0), abs=4)


def test_a_curve_weighs_each_step_by_its_seconds_and_shades_what_earned_nothing():
    plot = charts.steps({"Speed": [0.4, 0.4, 0]}, [0.5, 0.5, 3], "Unit", [None, None, "cuts"])
    assert "Speed: mean 0.100" in plot
    assert re.findall(r'wa-band" style="left:(.*?)%;right:(.*?)%" title="(.*?)"', plot) == [
        ("25.00", "0.00", "cuts")
    ]

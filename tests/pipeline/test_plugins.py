"""The recipes of docs/plugins.md, and the example, with no edit of ours."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from metric_impl import score_video
from metric_impl.errors import CannotRun
from metric_impl.inputs.encode import write_h264
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe
from metric_impl.weights.checkpoints import locate
from tests.conftest import require
from tests.pipeline.suites import MAGNITUDE_ONLY, scene

ROOT = Path(__file__).parents[2]
FLICKER = ROOT / "examples" / "flicker.py"
SAMENESS = ROOT / "examples" / "sameness.py"
MANUAL = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
[PEAK] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
NAMING, LISTING, _ = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
IMAGE_READER = """
import numpy as np
from PIL import Image
from metric_impl import Calibration, Evidence, Input, Measurement, Metric, Pass, Stage

def run(clip):
    assert clip.sample_id is None and clip.masks is None
    return {"light": Evidence({"mean": np.asarray(Image.open(clip.input_image)).mean()})}

PASSES = [Pass("light", (Stage("light", "", reads=[Input.INPUT_IMAGE]),), run)]
METRICS = [Metric("light", "Light", "light", lambda facts: Measurement(facts["mean"], {}), "", "",
                  calibration=Calibration(anchors=[0.0, 255.0], scores=[0.0, 1.0]))]
"""
COLUMN_READER = """
from metric_impl import *

def run(clip):
    count = len(clip.columns["prompt"]) * 10 + len(clip.columns["Camera Action"])
    return {"words": Evidence({"count": count})}

SCALE = Calibration(anchors=[0.0, 200.0], scores=[0.0, 1.0])
PASSES = [Pass("words", (Stage("words", "", columns=("prompt", "Camera Action")),), run)]
METRICS = [Metric("words", "Words", "words", lambda facts: Measurement(facts["count"], {}), "", "",
                  calibration=SCALE)]
"""
STARVING = """
from types import SimpleNamespace
from metric_impl import *

def run(clip):
    if (divisor := clip.network("big").batch_divisor) < 4:
        raise MemoryError
    return {"big": Evidence({"divisor": divisor})}

PASSES = [Pass("big", (Stage("big", "", network=Network(lambda *_: SimpleNamespace(batch_divisor=1))),), run)]
METRICS = [Metric("big", "Big", "big", lambda facts: Measurement(facts["divisor"], {}), "", "",
                  calibration=Calibration(anchors=[0.0, 9.0], scores=[0.0, 1.0]))]
"""


def flickering(amount, frames=6):
    return np.stack([np.full((32, 32, 3), 100 + amount * (t % 2), np.uint8) for t in range(frames)])


def raws(bench, metric):
    return [row[5] for row in bench.scores() if row[2] == metric]


def test_a_metric_on_stored_evidence_runs_no_network(scored):
    (scored.root / "peak.py").write_text(PEAK)
    scored.configure(NAMING)
    overall = "SELECT model, mean FROM leaderboard WHERE metric = 'overall' ORDER BY rank"
    before = scored.query(overall)
    assert scored.run() == (0, 4)
    assert raws(scored, "peak_motion") == pytest.approx([3, 3, 1, 1], rel=0.1)
    assert scored.query(overall) == before
    board = scored.cli("leaderboard", "--metric", "peak_motion", "--json").rows
    assert [(row["rank"], row["model"]) for row in board] == [(1, "fast"), (2, "slow")]

    scored.override(LISTING.removeprefix("[overrides]"))
    assert scored.run() == (0, 4)
    assert dict(scored.query(overall))["fast"] == pytest.approx((dict(before)["fast"] + 0.3) / 2, abs=0.02)


def test_the_example_pass_is_cached_ranked_and_stale_once_edited(scored):
    plugin = Path(shutil.copy(FLICKER, scored.root))
    scored.configure('plugins = ["flicker.py"]')
    frames = [frame // 2 + 40 * (t % 2) for t, frame in enumerate(scene(0, pan=3))]
    write_h264(scored.video("fast", 0), np.array(frames, np.uint8), 8)
    assert scored.run() == (5, 3)
    assert raws(scored, "flicker") == pytest.approx([40, 0, 0, 0], abs=2)
    assert scored.query("SELECT model FROM leaderboard WHERE metric = 'steadiness' AND rank = 1") == [
        ("slow",)
    ]
    series = "SELECT DISTINCT series, frame, seconds FROM frame_values WHERE metric = 'flicker' ORDER BY 2"
    assert scored.query(series) == [("jumps", 1, 0.125), ("jumps", 2, 0.25)]
    assert scored.run() == (0, 8)

    plugin.write_text(FLICKER.read_text().replace("(1, 2)) / 2", "(1, 2)) / 4"))
    stale = {row["metric"] for row in scored.cli("status", "--json").rows[:-1] if row["state"] == "stale"}
    assert stale == {"flicker"}
    assert scored.run() == (4, 4)
    assert raws(scored, "flicker")[0] == pytest.approx(20, abs=1)


def test_a_pass_that_reads_the_input_image_is_keyed_by_it(scored):
    (scored.root / "light.py").write_text(IMAGE_READER)
    scored.configure('plugins = ["light.py"]')
    assert scored.run() == (4, 4)
    Image.new("L", (8, 8), 51).save(scored.root / "case0.png")
    assert scored.run() == (2, 6)
    assert raws(scored, "light")[::2] == [51, 51]


def test_nothing_of_ours_names_the_example():
    sources = [p for name in ("metric_impl", "worldatlas_assets", "app") for p in (ROOT / name).rglob("*.py")]
    assert sources
    assert not [path for path in sources if re.search('"(flicker|steadiness)"', path.read_text("utf-8"))]


def test_a_plug_in_leaves_the_six_official_and_their_fingerprints_alone():
    plain, extended = (Recipe(load_protocol(plugins=plugins), {}) for plugins in ([], [FLICKER]))
    assert extended.fingerprints.items() > plain.fingerprints.items()
    assert extended.unofficial_because() == plain.unofficial_because()
    assert "not one of upstream's" in extended.unofficial_because("flicker")


def test_its_parameters_can_be_overridden():
    frames = flickering(10)
    frames[1::2, :16] -= 20
    found = [
        score_video(frames, metrics=["flicker"], plugins=[FLICKER], overrides={"brightness.grid": grid})[
            "flicker"
        ].raw
        for grid in (1, 2)
    ]
    assert found == [0, 10]


def test_an_installed_package_is_found_by_its_entry_point(tmp_path):
    shutil.copy(FLICKER, tmp_path / "steady.py")
    (about := tmp_path / "steady-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: steady\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[worldatlas.plugins]\nflicker = steady\n")
    program = """if True:
        from metric_impl.protocol import load_protocol
        from metric_impl.recipe import Recipe
        assert "flicker" not in load_protocol().metrics
        print(Recipe(load_protocol("preview", {"boards": ["steadiness"]}), {}).fingerprints["flicker"])"""

    def fingerprint():
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)

    before = fingerprint()
    (tmp_path / "steady.py").write_text(FLICKER.read_text() + "# edited\n")
    assert fingerprint() != before


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import os\nos.nothing", "broken.py, line 2: AttributeError"),
        ("def f(:", "SyntaxError.*line 1"),
        ("x = 1", "lists nothing in METRICS or PASSES"),
        ("METRICS = 3", "METRICS must be a list"),
        (PEAK.replace('"flow"', '"flwo"'), "Did you mean 'flow'"),
        (PEAK.replace('"peak_motion"', '"trajan"'), "a metric named trajan already"),
        (PEAK.replace('"peak_motion"', '"../up"'), "cannot be named"),
        (
            SAMENESS.read_text().replace('{"dinov2_small"', '{"sam2_tiny"'),
            "a checkpoint named sam2_tiny already",
        ),
        (COLUMN_READER.replace('("prompt", "Camera Action")', '"prompt"'), "must be a tuple"),
    ],
)
def test_a_broken_plug_in_is_named_with_its_fault(tmp_path, source, message):
    (tmp_path / "broken.py").write_text(source)
    with pytest.raises(CannotRun, match=message):
        load_protocol(plugins=[tmp_path / "broken.py"])


def test_a_metric_that_raises_fails_its_rows_and_no_others(scored):
    (scored.root / "peak.py").write_text(PEAK.replace("max(", "1 / 0 * max("))
    scored.configure(NAMING)
    scored.override(MAGNITUDE_ONLY)
    scored.run()
    assert {row[2:5] for row in scored.scores()} == {
        ("motion_magnitude", "scored", None),
        ("peak_motion", "failed", "metric_error"),
    }


def test_a_stage_is_keyed_by_the_columns_that_it_reads(scored):
    (scored.root / "words.py").write_text(COLUMN_READER)
    scored.configure('plugins = ["words.py"]')
    first, second = scored.manifest()
    scored.write_manifest([first | {"Camera Action": ["left", "up"]}, second])
    assert scored.run() == (2, 4)
    assert [row[4:6] for row in scored.scores() if row[2] == "words"] == [
        (None, 132),
        ("missing_column", None),
    ] * 2
    scored.write_manifest([first | {"Camera Action": ["left"], "style": "other"}, second | {"notes": "new"}])
    assert (scored.run(), raws(scored, "words")[0]) == ((2, 4), 131)
    given = {"metrics": ["words"], "plugins": [scored.root / "words.py"]}
    assert (
        score_video(flickering(0), **given, columns={"prompt": "ab", "Camera Action": "c"})["words"].raw == 21
    )
    assert score_video(flickering(0), **given)["words"].reason == "missing_column"


@pytest.mark.parametrize("source", [FLICKER.read_text(), COLUMN_READER])
def test_a_plug_ins_calibration_decides_no_evidence_unless_its_code_reads_it(tmp_path, source):
    def recipe(text):
        (tmp_path / "mine.py").write_text(text)
        return Recipe(load_protocol(plugins=[tmp_path / "mine.py"]), {})

    edited = source.replace("0.0], scores", "5.0], scores")
    before, after = recipe(source), recipe(edited)
    assert (before.raw_fingerprints, before.fingerprints != after.fingerprints) == (
        after.raw_fingerprints,
        True,
    )
    if "SCALE" in source:
        reading = "\nLIMIT = SCALE.anchors[1]"
        assert recipe(source + reading).stage_fingerprints != recipe(edited + reading).stage_fingerprints


def test_a_network_needs_no_device_to_be_given_smaller_batches(tmp_path):
    (tmp_path / "big.py").write_text(STARVING)
    assert score_video(flickering(0), metrics=["big"], plugins=[tmp_path / "big.py"])["big"].raw == 4


def test_an_input_that_is_swapped_during_a_run_is_not_stored_under_its_old_hash(scored):
    image, original = scored.root / "case0.png", (scored.root / "case0.png").read_bytes()
    swapping = """    if clip.input_image.name == "case0.png" and clip.input_image.with_name("swap").exists():
        Image.new("L", (8, 8), 51).save(clip.input_image)
"""
    source = IMAGE_READER.replace("    assert", swapping + "    assert")
    (scored.root / "light.py").write_text(source)
    scored.configure('plugins = ["light.py"]')
    (scored.root / "swap").touch()
    scored.run()
    (scored.root / "swap").unlink()
    image.write_bytes(original)
    scored.run()
    assert raws(scored, "light")[::2] == pytest.approx([np.asarray(Image.open(image)).mean()] * 2)


def test_a_plug_in_with_a_downloaded_network(scored, tmp_path, monkeypatch):
    shutil.copy(SAMENESS, scored.root)
    scored.configure('plugins = ["sameness.py"]')
    require(scored.cli("weights", "pull", "dinov2_small").exit_code == 0, "needs facebook/dinov2-small")
    write_h264(scored.video("fast", 0), [*scene(0), *flickering(0, 4).repeat(4, 1).repeat(6, 2)], 8)
    scored.film("slow", 0, frames=8)
    scored.run()
    cut, _, still, _ = raws(scored, "sameness")
    assert cut < 0.7 < 0.95 < still
    # In a folder of weights it is known by its folder's name, and another model's file is not taken for it.
    in_cache = locate("dinov2_small").path
    monkeypatch.setenv("WORLDATLAS_WEIGHTS", str(tmp_path / "weights"))
    for folder, expected in (
        ("other", in_cache),
        ("dinov2-small", tmp_path / "weights/dinov2-small" / in_cache.name),
    ):
        shutil.copytree(in_cache.parent, tmp_path / "weights" / folder)
        assert locate("dinov2_small").path == expected


def test_every_public_name_comes_with_a_star():
    exec("from metric_impl import *", names := {})
    assert {
        "score_video",
        "score_videos",
        "Checkpoint",
        "HubSource",
        "Failed",
        "load_prompts",
    } <= names.keys()

import numpy as np
import pytest

from metric_impl.calibration import Calibration
from metric_impl.protocol import flatten, read_toml
from metric_impl.registry import load_registry
from tests.rankings.databases import build, revision
from worldatlas_assets.rankings import calibrating
from worldatlas_assets.workspace.settings import Workspace

SPEED, ACCURACY = "motion_speed", "motion_accuracy"
RAMP = np.linspace(0, 1, 21)
SCORES = {
    "slow": {SPEED: (0.1 * RAMP).tolist(), ACCURACY: (RAMP - 0.5).tolist()},
    "fast": {SPEED: (0.2 * RAMP).tolist(), ACCURACY: (RAMP - 0.5).tolist()},
    "frozen": {SPEED: [0.0] * 21, ACCURACY: [0.0] * 21},
    "real\nfootage": {SPEED: [(0.3 * step, 0.5 * step) for step in RAMP], ACCURACY: RAMP.tolist()},
}
SETTINGS = 'protocol = "preview"  # mine\nboards = ["fair"]\n'


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return build(tmp_path_factory.mktemp("calibrate"), revision(SCORES, references=["real\nfootage"]))


@pytest.fixture
def run(cli, published):
    (published / "worldatlas.toml").write_text(SETTINGS)
    return lambda *args: cli("calibrate", *args, "-w", published)


def test_it_shows_the_values_and_the_moves_and_changes_nothing_unasked(run, published):
    result = run(SPEED)
    assert all(text in result.stdout for text in ("###", "score fitted", "how ranks would move", "frozen"))
    assert "Nothing was changed" in result.stderr
    assert (published / "worldatlas.toml").read_text() == SETTINGS


def test_a_frozen_video_still_earns_nothing_and_seeds_count_once(run, published):
    [row] = run(SPEED, "--reference", "--write", "--json").rows
    assert (row["values"], row["calibration"]["anchors"]) == (21, [0, 0.38])
    calibration = Workspace.open(published).protocol.metrics[SPEED].calibration
    assert (calibration.normalize(0), calibration.normalize(0.38)) == (0, 0.95)
    moves = {move["model"]: move for move in row["rank_changes"] if move["metric"] == SPEED}
    assert (moves["frozen"]["to_mean"], moves["fast"]["to_mean"]) == (0, pytest.approx(0.25))
    assert {move["metric"] for move in row["rank_changes"]} == {SPEED, "fair"}
    text = (published / "worldatlas.toml").read_text()
    assert text.startswith(SETTINGS)
    assert text.endswith("21 values of real\\nfootage in image_dynamic, revision preview-1.\n")


def test_a_metric_without_a_bound_is_anchored_at_both_ends(run, published):
    run(ACCURACY, "--model", "slow", "--write")
    calibration = Workspace.open(published).protocol.metrics[ACCURACY].calibration
    assert [calibration.normalize(raw) for raw in (-0.45, 0, 0.45)] == pytest.approx([0.05, 0.5, 0.95])


@pytest.mark.parametrize(
    ("args", "hint"),
    [
        (["motion_sped"], "'motion_speed'"),
        (["trajan"], "preview protocol has no trajan"),
        (["motion_magnitude"], "no values of motion_magnitude"),
        ([SPEED, "--model", "frozen"], "too close together"),
        ([SPEED, "--model", "slo"], "'slow'"),
    ],
)
def test_what_cannot_be_fitted_says_why(run, published, args, hint):
    result = run(*args, "--write")
    assert result.exit_code
    assert hint in result.stderr
    assert (published / "worldatlas.toml").read_text() == SETTINGS


@pytest.mark.parametrize(
    "written",
    [
        "",
        "[overrides]\n# a note\nflow.max_side = 960\n[models.a]\nrole = 'reference'\n",
        "[overrides]\ntrajan.calibration.mean = 1\nflow.max_side = 960\ntrajan.calibration.std = 2\n",
        "[overrides]\ntrajan.calibration.mean = 1\ntrajan.dimension = 'x'\ntrajan.calibration.std = 2\n",
        "[overrides]\n'trajan_average_jaccard.calibration.anchors' = [0, 2]\n",
        "[overrides.trajan.calibration]\nstd = 2\n[overrides.flow]\nmax_side = 960\n",
        "[overrides.trajan]\ndimension = 'x'\ncalibration = { std = 2 }\n",
        "[overrides.flow]\nmax_side = 960\n[models.a]\n[overrides.trajan]\ncalibration.std = 2\n",
        "overrides.trajan.calibration.std = 2\noverrides.flow.max_side = 960\ndevice = 'cpu'\n",
        "overrides = { flow.max_side = 960, trajan.calibration.std = 2 }\ndevice = 'cpu'",
        "[overrides]\r\nflow.max_side = 960",
    ],
)
def test_writing_replaces_a_calibration_however_it_was_spelt_and_keeps_the_rest(tmp_path, written):
    path = tmp_path / "worldatlas.toml"
    path.write_bytes(f"\ufeffformat = 1\n{written}".encode())
    others = {key: value for key, value in flatten(read_toml(path)).items() if ".calibration." not in key}
    for anchor in (0.5, 0.7):
        fitted = Calibration(anchors=[0, anchor], scores=[0, 0.95])
        fit = calibrating.Fit(fitted, RAMP, f"Fitted to {anchor}.")
        calibrating.write(tmp_path, load_registry().metric("trajan"), fit)
        assert Workspace.open(tmp_path).protocol.metrics["trajan"].calibration == fitted
    assert others.items() <= flatten(read_toml(path)).items()
    assert (path.read_text().count("Fitted to"), "Fitted to 0.7." in path.read_text()) == (1, True)
    assert ("# a note" in path.read_text()) == ("# a note" in written)

"""`worldatlas score` and the library."""

import subprocess
import sys

import pytest
from PIL import Image

from metric_impl import score_video
from metric_impl.inputs.encode import write_h264
from metric_impl.networks.dis import DisFlow
from tests.pipeline.suites import disc, scene

PREVIEW = ["--protocol", "preview", "--json"]
COLUMNS = (
    "model suite sample_id metric status reason message raw normalized official protocol fingerprint details"
)


@pytest.fixture
def clip(tmp_path):
    write_h264(tmp_path / "pan.mp4", scene(0, pan=3), 8)
    return tmp_path / "pan.mp4"


def magnitude(path):
    return score_video(path, protocol="preview", metrics=["motion_magnitude"])["motion_magnitude"]


def test_a_pan_of_three_pixels_scores_three(cli, clip):
    result = cli("score", clip, *PREVIEW)
    accuracy, found = result.rows
    assert result.exit_code == 0
    assert list(found) == [*COLUMNS.split(), "seed", "flags"]
    assert found["raw"] == pytest.approx(3, rel=0.05)
    assert found["raw"] == magnitude(clip).raw
    assert len(found["details"]["pair_medians"]) == 3
    assert found["official"] is False
    assert "Not official" in result.stderr
    assert (accuracy["status"], accuracy["reason"], accuracy["raw"]) == ("failed", "missing_masks", None)


def test_a_moving_object_beats_a_drifting_camera(cli, clip, tmp_path, sam2_tiny):
    write_h264(tmp_path / "moves.mp4", scene(0, move=5), 8)
    Image.fromarray(disc(0)).save(tmp_path / "mask.png")
    options = [
        "--mask",
        tmp_path / "mask.png",
        "--metric",
        "motion_accuracy",
        "--set",
        "masks.image_size=256",
    ]
    moves, drifts = cli("score", tmp_path / "moves.mp4", clip, *options, *PREVIEW).rows
    assert moves["raw"] > 2 > 1 > drifts["raw"]


def test_a_bad_mask_costs_only_motion_accuracy(cli, clip, tmp_path, sam2_tiny):
    (tmp_path / "mask.png").write_text("not an image")
    rows = cli("score", clip, "--mask", tmp_path / "mask.png", *PREVIEW).rows
    assert [row["status"] for row in rows] == ["failed", "scored"]


def test_a_folder_is_searched_and_a_bad_video_is_a_row(cli, clip, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "._pan.mp4").write_text("resource fork")
    (tmp_path / "frames").mkdir()
    for index, frame in enumerate(scene(0, pan=2, frames=11)):
        Image.fromarray(frame).save(tmp_path / "frames" / f"{index}.png")
    result = cli("score", tmp_path, "--metric", "motion_magnitude", *PREVIEW)
    raws = {row["sample_id"]: row["raw"] for row in result.rows}
    assert raws == {"empty": None, "pan": pytest.approx(3, rel=0.05), "frames": pytest.approx(2, rel=0.05)}
    assert result.exit_code == 0


def test_absent_weights_name_the_fix(cli, clip):
    result = cli("score", clip, "--metric", "trajan_average_jaccard", "--json")
    [row] = result.rows
    assert (row["metric"], row["status"], row["reason"]) == (
        "trajan",
        "not_applicable",
        "weights_unavailable",
    )
    assert "worldatlas weights pull bootstapir track_autoencoder" in row["message"]
    assert result.exit_code == 1


def test_an_image_is_not_applicable(cli, tmp_path, generated_weights):
    Image.fromarray(next(scene(0))).save(tmp_path / "still.png")
    [row] = cli("score", tmp_path / "still.png", "--metric", "trajan", "--json").rows
    assert (row["status"], row["reason"], row["normalized"]) == ("not_applicable", "image_prediction", None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--metric", "trajann"], "Did you mean 'trajan'"),
        (["--metric", "trajan", "--protocol", "preview"], "has no trajan"),
        (["--set", "flow.max_side"], "KEY=VALUE"),
        (["--device", "gpu"], "Unknown device"),
        (["--mask", "nowhere.png"], "does not exist"),
        (["--fps", "0"], "positive"),
    ],
)
def test_wrong_usage_exits_with_two(cli, clip, arguments, message):
    result = cli("score", clip, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(("fits_at", "reason"), [(4, None), (1024, "out_of_memory")])
def test_running_out_of_memory_retries_with_smaller_batches(clip, monkeypatch, fits_at, reason):
    flows, tried = DisFlow.flows, []

    def hungry(network, images):
        tried.append(network.batch_divisor)
        if network.batch_divisor < fits_at:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return flows(network, images)

    monkeypatch.setattr(DisFlow, "flows", hungry)
    assert magnitude(clip).reason == reason
    assert tried == [divisor for divisor in (1, 2, 4, 8, 16) if divisor <= fits_at]
    tried.clear()
    magnitude(clip)
    assert tried[0] == 1


def test_help_and_sql_import_nothing_heavy(scored):
    script = (
        "import sys; from worldatlas_assets.cli import cli\n"
        "cli(['--help'], standalone_mode=False)\n"
        "cli(['sql', '-w', sys.argv[1], 'FROM leaderboard'], standalone_mode=False)\n"
        "sys.exit(sorted({'torch', 'jax', 'dagster', 'pandas', 'cv2', 'streamlit'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script, scored.root], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

"""A video that is read with true_fps, skip_frames and crop scores as the video that its makers meant."""

import numpy as np
import pytest

from metric_impl import score_video, score_videos
from metric_impl.errors import SettingsError
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.excerpt import excerpt
from metric_impl.inputs.read_as import ReadAs
from metric_impl.inputs.video import open_video
from tests.fair.films import HEIGHT, WIDTH, pan

SPEED = {"protocol": "fair", "metrics": ["motion_speed"]}
FRAMES = np.stack(pan(0.25, fps=16).frames)


def speed(video, **options):
    return score_video(video, **SPEED, **options)["motion_speed"]


def test_true_fps_overrules_the_file_and_a_stated_rate_that_loses_is_reported(tmp_path, cli):
    for rate in 16, 24:
        write_h264(tmp_path / f"at_{rate}.mp4", FRAMES, rate)
    command = "score", tmp_path, "--protocol", "fair", "--metric", "motion_speed", "--json"
    stated, true = cli(*command, "--fps", 16), cli(*command, "--fps", 8, "--true-fps", 16)
    assert [row["raw"] for row in stated.rows] == pytest.approx([0.25, 0.375], rel=0.05)
    assert [row["details"].get("unused_fps") for row in stated.rows] == [None, 16]
    assert f"--fps 16 was not used for {tmp_path / 'at_24.mp4'}:" in stated.stderr
    assert [row["raw"] for row in true.rows] == pytest.approx([0.25, 0.25], rel=0.05)
    assert "not used" not in true.stderr


def test_a_stated_rate_that_loses_is_reported_where_the_files_rate_costs_the_score(tmp_path, cli):
    write_h264(tmp_path / "rushed.mp4", FRAMES, 60)
    result = cli("score", tmp_path, "--protocol", "fair", "--metric", "motion_speed", "--json", "--fps", 16)
    assert (result.rows[0]["raw"], "pass --true-fps 16" in result.stderr) == (None, True)


def test_a_replayed_opening_earns_nothing_once_it_is_skipped():
    clip = np.stack([*FRAMES[:-1], *[FRAMES[-1]] * 17])
    assert speed(clip, fps=16).raw > 0.1
    skipped = speed(clip, fps=16, skip_frames=16)
    assert (skipped.raw, "frozen" in skipped.flags, skipped.details["video"]["frames"]) == (0, True, 17)


def test_a_panel_scores_as_it_does_alone():
    panels = np.concatenate([FRAMES[[0] * len(FRAMES)], FRAMES], axis=2)
    items = [FRAMES, {"video": panels, "crop": [WIDTH, 0, 2 * WIDTH, HEIGHT]}]
    alone, cropped = (scores["motion_speed"] for scores in score_videos(items, fps=16, **SPEED))
    assert (cropped.raw, cropped.details) == (alone.raw, alone.details)


def test_the_frames_that_are_kept_keep_their_times(tmp_path):
    write_h264(tmp_path / "uneven.mp4", FRAMES[:5], 10, times=[0, 0.1, 0.3, 0.4, 0.8])
    video = open_video(tmp_path / "uneven.mp4")
    part = excerpt(video, ReadAs(skip_frames=2, crop=(3, 5, 40, 30)))
    assert part.times() == pytest.approx([0, 0.1, 0.5])
    np.testing.assert_array_equal(list(part.frames()), np.stack(list(video.frames()))[2:, 5:30, 3:40])
    assert excerpt(video, ReadAs(skip_frames=2, true_fps=4)).times() == [0, 0.25, 0.5]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"skip_frames": 17}, "too_few_frames"), ({"crop": (0, 0, WIDTH + 1, 9)}, "crop_outside_frame")],
)
def test_a_video_that_the_settings_do_not_fit_has_no_score(settings, reason):
    score = speed(FRAMES, fps=16, **settings)
    assert (score.status, score.reason, score.raw) == ("failed", reason, None)


@pytest.mark.parametrize(
    "settings",
    [
        *({"true_fps": rate} for rate in (0, float("nan"), True, "16")),
        *({"skip_frames": count} for count in (-1, 1.5)),
        *({"crop": box} for box in ([0, 0, 9], [9, 0, 9, 9], [-1, 0, 9, 9], [0, 0, 0.5, 1])),
    ],
)
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        speed(FRAMES, fps=16, **settings)


@pytest.mark.parametrize("settings", [{}, {"true_fps": 8}, {"skip_frames": 1}, {"crop": (0, 0, 64, 64)}])
def test_any_setting_makes_a_score_unofficial(monkeypatch, settings):
    monkeypatch.setattr("metric_impl.recipe.Recipe.unofficial_because", lambda *_: None)
    assert speed(FRAMES, fps=16, **settings).official == (not settings)

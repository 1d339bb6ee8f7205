from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from benchmarks import sensitivity
from benchmarks.sensitivity import CHANGES, raw_values
from metric_impl import score_video
from metric_impl.engine import run_job
from metric_impl.inputs.encode import write_h264
from metric_impl.passes.fair.standard import SHORT_SIDE
from metric_impl.passes.fair.steps import CELL
from metric_impl.scoring import Scorer
from tests.fair.films import HEIGHT, WIDTH, film, pan, salience_of, texture

pytestmark = pytest.mark.usefixtures("sam2_tiny")

# The relative change of motion_speed, and the change of subject_salience.
TOLERANCES = {
    **dict.fromkeys(["360p", "1080p", "12 fps", "60 fps", "Doubled frames", "Black bars"], (0.05, 0.05)),
    **dict.fromkeys(["CRF 35", "Moving watermark"], (0.1, 0.05)),
    "Blurred padding": (0.05, 0.05),
    "Shaken by 3 px": (0.2, 0.1),
}


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    clip, folder = film((0.3, 0.05), (0.04, 0), seconds=0.6), tmp_path_factory.mktemp("changed")
    return lambda make: tuple(raw_values(make(clip), folder, protocol="fair").values())


@pytest.fixture(scope="module")
def unchanged(changed, sam2_tiny):
    return changed(lambda clip: clip)


def test_the_contrast_of_known_speeds(unchanged):
    subject = np.hypot(0.3, 0.05)
    assert unchanged[1] == pytest.approx((subject - 0.04) / (subject + 0.04 + 0.02), abs=0.03)


@pytest.mark.parametrize("name", TOLERANCES)
def test_a_change_of_format_leaves_both_alone(name, changed, unchanged):
    speed, salience = changed(CHANGES[name].make)
    assert speed == pytest.approx(CHANGES[name].ratio * unchanged[0], rel=TOLERANCES[name][0])
    assert salience == pytest.approx(unchanged[1], abs=TOLERANCES[name][1])


def test_twice_as_fast_doubles_the_speed_alone(changed, unchanged):
    speed, salience = changed(lambda _: CHANGES["Twice as fast"].make(film((0.3, 0.05), (0.04, 0))))
    assert speed == pytest.approx(2 * unchanged[0], rel=0.15)
    assert salience == pytest.approx(unchanged[1], abs=0.1)


@pytest.mark.parametrize("name", ["Frozen", "Frozen, with cuts", "Frozen, a mark on a small subject"])
def test_a_frozen_clip_earns_nothing(name, changed):
    assert changed(CHANGES[name].make) == (0, pytest.approx(0, abs=0.05 * ("mark" in name)))


def test_a_small_subject_is_enough(changed):
    speed, salience = changed(CHANGES["Only a subject of 2 % moves"].make)
    assert speed > 0.4 * sensitivity.SMALL_SUBJECT_SPEED
    assert salience > 0.85


def test_a_moving_camera_is_no_moving_subject():
    assert salience_of(pan(0.3, seconds=0.5)).raw < 0.02
    assert salience_of(film(camera=(0.3, 0), seconds=0.5)).raw == 0


def test_a_plain_background_is_still():
    assert (
        salience_of(film((0.3, 0), seconds=0.5, backdrop=np.full((HEIGHT, WIDTH, 3), 200, np.uint8))).raw
        > 0.85
    )


def test_a_subject_that_vanishes_keeps_only_the_share_of_its_time():
    assert 0.2 < salience_of(film((0.3, 0), seconds=1.5, until=0.5)).raw < 0.35


@pytest.mark.parametrize("frames", [1, 8], ids=["cut", "wipe"])
def test_the_subject_is_gone_with_its_scene(frames):
    first = film((0.2, 0), seconds=1.5)
    second = film((0.2, 0), seconds=1.5, backdrop=texture(5))
    edges = WIDTH * (np.arange(37) - 12) / frames
    shown = [
        np.where(np.arange(WIDTH)[:, None] < edge, after[::-1], before)
        for edge, before, after in zip(edges, first.frames, second.frames, strict=True)
    ]
    score = salience_of(replace(first, frames=shown))
    assert (score.flags, score.details["subject_fractions"][-1]) == (["cuts"], 0)
    assert 0.2 < score.raw < 0.4


def test_a_shaken_subject_is_not_salient():
    assert salience_of(sensitivity.FAKES["The subject shaken by 8"](film(seconds=0))).raw < 0.1


def test_the_subject_is_found_after_a_blank_opening():
    clip = film((0.3, 0), seconds=0.5)
    score = salience_of(replace(clip, frames=[0 * clip.frames[0]] * 12 + clip.frames))
    assert score.details["unearned"][0] == "blank"
    assert score.raw == pytest.approx(0.5 * 0.3 / 0.32, abs=0.03)


def test_a_black_clip_earns_nothing():
    assert (
        salience_of(replace(film(seconds=0), frames=[np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 12)).raw == 0
    )


def test_bad_masks_cost_only_the_salience():
    frames = np.stack(pan(0.3, seconds=0.5).frames)
    scores = score_video(frames, fps=24, masks=[np.ones((9, 9), bool)], protocol="fair")
    assert [(score.status, score.reason) for score in scores.values()] == [
        ("scored", None),
        ("failed", "mask_mismatch"),
    ]


def test_a_frame_that_cannot_be_read_costs_both(tmp_path):
    clip = pan(0.3, seconds=0.5)
    for index, frame in enumerate(clip.frames):
        Image.fromarray(frame).save(last := tmp_path / f"{index:03}.png", compress_level=1)
    last.write_bytes(last.read_bytes()[:2000])
    scores = score_video(tmp_path, fps=24, masks=[clip.mask], protocol="fair")
    assert [score.reason for score in scores.values()] == ["unreadable_video"] * 2


def test_the_benchmark_prints_a_row_a_change(tmp_path, capsys):
    clip = film((0.3, 0), seconds=0.5)
    write_h264(tmp_path / "disc.mp4", clip.frames, clip.fps)
    Image.fromarray(clip.mask).save(tmp_path / "disc.png")
    sensitivity.main([str(tmp_path / "disc.mp4"), "--change", "Frozen"])
    header, _, unchanged, frozen = capsys.readouterr().out.splitlines()
    assert header == "| The same clip | `motion_speed` | `subject_salience` |"
    assert float(unchanged.split()[3]) == pytest.approx(0.3, rel=0.05)
    assert frozen == "| Frozen | × 0.00 (× 0.00) | × 0.00 (× 0.00) |"


def test_the_flow_carries_a_slow_subjects_mask_between_sams_pictures():
    clip, speed = film((0.08, 0), seconds=0.9), 0.08 * SHORT_SIDE / CELL
    scorer = Scorer([], "fair", None, [], "cpu")
    evidence = run_job(scorer.job(np.stack(clip.frames), [clip.mask], fps=clip.fps))["salience"]
    first, last = (np.argwhere(mask)[:, 1].mean() for mask in evidence.arrays["subjects"][[0, -1]])
    assert last - first == pytest.approx(speed * sum(evidence.facts["durations"][:-1]), rel=0.15)

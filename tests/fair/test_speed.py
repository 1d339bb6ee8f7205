import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sensitivity import at_rate, frozen, marked, shaken
from metric_impl import score_video
from metric_impl.passes.fair.standard import TICK, on_screen
from tests.fair.films import HEIGHT, SIZE, WIDTH, film, pan, speed_of, texture
from tests.inputs.clips import write_clip

PLAIN = np.full((HEIGHT, WIDTH, 3), 200, np.uint8)


@pytest.mark.parametrize(
    ("speed", "fps"), [(0.02, 24), (0.1, 60), (0.3, 8), (0.3, 10), (0.3, 29.97), (1, 16), (2.5, 24), (0.2, 4)]
)
def test_a_pan_is_measured_at_its_speed(speed, fps):
    assert speed_of(pan(speed, fps=fps)).raw == pytest.approx(speed, rel=0.05)


@pytest.mark.parametrize("backdrop", [None, PLAIN, 0 * PLAIN], ids=["textured", "plain", "black"])
@pytest.mark.parametrize("speed", [0.05, 0.6])
def test_a_subject_is_measured_at_its_speed(speed, backdrop):
    assert speed_of(film((speed, 0), backdrop=backdrop)).raw == pytest.approx(speed, rel=0.05)


def test_a_small_subject_counts_by_half():
    assert speed_of(film((0.3, 0), share=0.025)).raw == pytest.approx(0.15, rel=0.1)


def test_a_zoom_is_measured_by_the_fastest_twentieth_of_the_picture():
    rate, still = 0.2, texture(0)
    warps = (cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 0, np.exp(rate * n / 24)) for n in range(25))
    clip = replace(film(), frames=[cv2.warpAffine(still, warp, SIZE) for warp in warps])
    distances = np.hypot(*np.meshgrid(np.arange(WIDTH) - WIDTH / 2, np.arange(HEIGHT) - HEIGHT / 2))
    assert speed_of(clip).raw == pytest.approx(rate * np.quantile(distances, 0.95) / HEIGHT, rel=0.05)


@pytest.mark.parametrize(("frames", "fps"), [(2, 60), (3, 30), (5, 24), (2, 8)])
def test_a_clip_of_a_few_frames_has_its_speed(frames, fps):
    assert speed_of(pan(0.4, fps=fps, seconds=(frames - 1) / fps)).raw == pytest.approx(0.4, rel=0.05)


@pytest.mark.parametrize("fps", [16, 24, 60])
def test_repeating_the_frames_of_a_slow_rate_changes_nothing(fps):
    assert speed_of(at_rate(film((0.3, 0), fps=8, seconds=2), fps)).raw == pytest.approx(0.3, rel=0.05)


def test_a_variable_rate_is_read_from_the_timestamps(tmp_path):
    clip, kept = pan(0.3, fps=30), [*range(12), 14, 18, 22, 26, 30]
    write_clip(tmp_path / "a.mkv", np.stack(clip.frames)[kept], fps=30, times=kept)
    assert score_video(tmp_path / "a.mkv", protocol="fair")["motion_speed"].raw == pytest.approx(
        0.3, rel=0.05
    )


def each(change):
    rng = np.random.default_rng(0)
    return lambda clip: replace(
        clip, frames=[np.clip(change(f, n, rng), 0, 255).astype(np.uint8) for n, f in enumerate(clip.frames)]
    )


def captioned(frame, index, _):
    return cv2.putText(frame.copy(), "made by AI", (20 + 5 * index, 40), 0, 0.5, (255, 255, 255), 1)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda clip: clip, id="nothing"),
        pytest.param(each(lambda frame, n, rng: frame * rng.uniform(0.8, 1.1)), id="flicker"),
        pytest.param(each(lambda frame, n, rng: frame * (1 - n / 24)), id="fade"),
        pytest.param(each(lambda frame, n, rng: frame + rng.normal(0, 6, (HEIGHT, WIDTH, 1))), id="grain"),
        pytest.param(each(lambda frame, n, rng: rng.integers(0, 256, frame.shape)), id="noise"),
        pytest.param(each(lambda frame, n, rng: frame * (n % 4 > 1)), id="blinking"),
        pytest.param(each(lambda frame, n, rng: 0 * frame), id="black"),
        pytest.param(each(lambda frame, n, rng: texture(n // 2)), id="cuts"),
        pytest.param(each(lambda frame, n, rng: np.roll(frame, n // 9 * 15, 1)), id="jump cuts"),
        pytest.param(each(captioned), id="caption"),
    ],
)
def test_a_still_earns_nothing_whatever_is_done_to_it(change):
    score = speed_of(change(frozen(film())))
    assert (score.raw, score.normalized) == (0, 0)


def test_jump_cuts_earn_nothing_under_a_moving_mark():
    clip = each(lambda frame, n, rng: np.roll(frame, n // 12 * 15, 1))(frozen(film(seconds=2)))
    score = speed_of(marked(clip, [(40 + 5 * n, 30) for n in range(49)]))
    assert (score.raw, score.details["unearned"].count("jump")) == (0, 4)


def test_a_shaken_still_earns_next_to_nothing():
    assert speed_of(shaken(frozen(film(seconds=2)))).raw < 0.005


@pytest.mark.parametrize("ending", ["black", "still"])
def test_time_without_motion_counts(ending):
    clip = pan(0.4)
    score = speed_of(replace(clip, frames=clip.frames + [clip.frames[-1] * np.uint8(ending == "still")] * 24))
    assert score.raw == pytest.approx(0.2, rel=0.05)


@pytest.mark.parametrize("bars", [(60, 60, 0, 0), (0, 0, 90, 90), (0, 100, 0, 0), (30, 30, 50, 50)])
def test_black_bars_are_not_picture(bars):
    clip, (top, _, left, _) = pan(0.3, seconds=0.5), bars
    barred = clip.redrawn(lambda image: cv2.copyMakeBorder(image, *bars, cv2.BORDER_CONSTANT))
    score = speed_of(barred)
    assert score.details["picture"] == [left, top, left + WIDTH, top + HEIGHT]
    assert score.raw == speed_of(clip).raw


def test_the_series_average_to_the_value():
    score = speed_of(film((0.3, 0), fps=16))
    assert np.average(score.details["speeds"], weights=score.details["durations"]) == pytest.approx(score.raw)
    assert np.cumsum([0, *score.details["durations"][:-1]]) * 16 == pytest.approx(score.details["frames"])


@given(st.lists(st.integers(1, 300), min_size=1, max_size=60))
def test_each_tick_takes_the_frame_on_screen(milliseconds):
    times = np.cumsum([0, *milliseconds]) / 1000 + 1e-5
    ticks = np.arange(0, times[-1] + 1e-3, TICK)
    assert on_screen(times, TICK) == {np.flatnonzero(times <= tick + 1e-3)[-1] for tick in ticks}


@pytest.mark.parametrize(
    ("shape", "fps", "status", "reason"),
    [
        ((5, 64, 64), None, "not_applicable", "no_fps"),
        ((1, 64, 64), 24, "failed", "too_few_frames"),
        ((5, 8, 640), 24, "failed", "frames_too_small"),
    ],
)
def test_what_cannot_be_measured_says_why(shape, fps, status, reason):
    score = score_video(np.zeros((*shape, 3), np.uint8), fps=fps, protocol="fair")["motion_speed"]
    assert (score.status, score.reason, score.raw) == (status, reason, None)


def test_speed_needs_no_torch_and_no_weights(tmp_path):
    write_clip(tmp_path / "a.mp4", np.stack(pan(0.3, seconds=0.3).frames), fps=24)
    program = (
        "import sys; from metric_impl import score_video;"
        "print(score_video('a.mp4', protocol='fair')['motion_speed'].status, 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["scored", "False"], done.stderr

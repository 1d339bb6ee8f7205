import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sensitivity import FAKES, at_rate, frozen, marked, shaken, shifted, with_blurred_padding
from metric_impl import score_video
from metric_impl.passes.fair.standard import TICK, on_screen
from tests.fair.films import HEIGHT, SIZE, WIDTH, film, pan, speed_of, texture
from tests.inputs.clips import write_clip

PLAIN = np.full((HEIGHT, WIDTH, 3), 200, np.uint8)


@pytest.mark.parametrize(
    ("speed", "fps"),
    [
        (0.02, 24),
        (0.1, 60),
        (0.3, 8),
        (0.3, 10),
        (0.3, 29.97),
        (1, 16),
        (2.5, 24),
        (0.2, 4),
        (0.1, 3),
        (0.06, 2),
    ],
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
    fastest = np.quantile(distances, np.linspace(0.95, 0.99)).mean()
    assert speed_of(clip).raw == pytest.approx(rate * fastest / HEIGHT, rel=0.05)


def flight(zoom):
    """Into a wall whose finer layers come into view as it grows by `zoom` a frame."""
    frames, layers = [], [texture(seed, size=(4 * WIDTH, 4 * HEIGHT)) - 120.0 for seed in range(8)]
    for index in range(13):
        total = np.zeros((HEIGHT, WIDTH, 3))
        for depth, layer in enumerate(layers):
            scale = zoom**index / 2 ** (depth - 1)
            if (weight := 1 - abs(np.log2(scale)) / 2) > 0:
                shift = np.array(SIZE) * (0.5 - 2 * scale)
                total += weight * cv2.warpAffine(layer, np.column_stack([scale * np.eye(2), shift]), SIZE)
        frames.append(np.clip(128 + total, 0, 255).astype(np.uint8))
    return replace(film(seconds=0), frames=frames)


def test_fast_running_is_no_cut():
    slow, fast = (speed_of(flight(zoom)) for zoom in (1.05, 1.45))
    assert (set(fast.details["unearned"]), fast.flags) == ({None}, [])
    assert fast.raw > 2 * slow.raw > 1.5


@pytest.mark.parametrize(("frames", "fps"), [(30, 60), (12, 24), (4, 8), (3, 2)])
def test_the_shortest_clip_has_its_speed(frames, fps):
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
        pytest.param(each(lambda frame, n, rng: np.roll(frame, (n > 9) * 15, 1)), id="a jump cut"),
        pytest.param(each(captioned), id="caption"),
    ],
)
def test_a_still_earns_nothing_whatever_is_done_to_it(change):
    score = speed_of(change(frozen(film())))
    assert (score.raw, score.normalized) == (0, 0)


def test_a_jump_cut_earns_nothing_under_a_moving_mark():
    clip = each(lambda frame, n, rng: np.roll(frame, (n > 20) * 15, 1))(frozen(film(seconds=2)))
    score = speed_of(marked(clip, [(40 + 5 * n, 30) for n in range(49)]))
    assert (score.raw, score.details["unearned"].count("nowhere")) == (0, 1)


@pytest.mark.parametrize("name", FAKES)
def test_fake_motion_gets_under_a_quarter_of_a_pan(name):
    assert speed_of(FAKES[name](pan(0.2, seconds=0.5))).raw < 0.2 / 4


@pytest.mark.parametrize("fps", [2, 8, 25, 30])
def test_alternating_frames_go_nowhere_at_any_rate(fps):
    still = texture(0)
    score = speed_of(replace(film(seconds=0), frames=[still, shifted(still, 12, 0)] * max(fps, 4), fps=fps))
    assert score.raw < 0.005
    assert "nowhere" in score.details["unearned"]


def test_a_still_that_shimmers_is_flagged_as_frozen():
    assert speed_of(FAKES["Flicker"](film(seconds=0))).flags == ["frozen"]


def test_a_still_that_settles_is_flagged_as_frozen():
    clip = frozen(film(seconds=2))
    assert "frozen" in speed_of(replace(clip, frames=[clip.frames[0] // 2, *clip.frames])).flags


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_the_last_frame_counts_for_as_long_as_it_stays(suffix, tmp_path):
    frames = pan(0.2, fps=12, seconds=5 / 12).frames
    held = write_clip(tmp_path / f"a{suffix}", frames, fps=12, codec_options={"bf": "0"}, last_ticks=55)
    repeated = write_clip(tmp_path / f"b{suffix}", frames + frames[-1:] * 54, fps=12)
    for path in held, repeated:
        score = score_video(path, protocol="fair")["motion_speed"]
        assert (score.raw, score.flags) == (pytest.approx(0.2 * 5 / 59, rel=0.03), ["freezes_part_way"])


def test_a_shaken_still_earns_next_to_nothing():
    assert speed_of(shaken(frozen(film(seconds=2)))).raw < 0.005


@pytest.mark.parametrize(("count", "seed"), [(7, 2), (7, 10), (7, 12), (7, 15), (13, 15)])
def test_chance_headway_in_a_short_clip_or_among_cuts_earns_nothing(count, seed):
    """In these draws of a violent shake, a few steps happen to match and to point the same way."""
    still = film(fps=12, seconds=0)
    offsets = np.random.default_rng(seed).uniform(-96, 96, (count, 2)) * HEIGHT / 256
    assert speed_of(replace(still, frames=[shifted(still.frames[0], *each) for each in offsets])).raw < 0.05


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


@pytest.mark.parametrize("shade", [255, 128, "blurred"])
def test_light_and_blurred_padding_is_not_picture(shade):
    clip, level = pan(0.3, seconds=0.5), 0 if shade == "blurred" else shade
    padded = clip.redrawn(lambda image: cv2.copyMakeBorder(image, 144, 144, 0, 0, 0, value=[level] * 3))
    score = speed_of(with_blurred_padding(clip) if shade == "blurred" else padded)
    assert score.details["picture"] == [0, 144, WIDTH, 144 + HEIGHT]
    assert score.raw == speed_of(clip).raw


def test_a_plain_sky_is_no_padding():
    clip = pan(0.3, seconds=0.5).redrawn(
        lambda image: cv2.copyMakeBorder(image, 90, 0, 0, 0, 0, value=[230] * 3)
    )
    assert speed_of(clip).details["picture"] == [0, 0, WIDTH, 90 + HEIGHT]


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
        ((2, 64, 64), 1000, "failed", "too_short"),
        ((11, 64, 64), 24, "failed", "too_short"),
        ((12, 8, 640), 24, "failed", "frames_too_small"),
    ],
)
def test_what_cannot_be_measured_says_why(shape, fps, status, reason):
    score = score_video(np.zeros((*shape, 3), np.uint8), fps=fps, protocol="fair")["motion_speed"]
    assert (score.status, score.reason, score.raw) == (status, reason, None)


def test_speed_needs_no_torch_and_no_weights(tmp_path):
    write_clip(tmp_path / "a.mp4", np.stack(pan(0.3, seconds=0.5).frames), fps=24)
    program = (
        "import sys; from metric_impl import score_video;"
        "print(score_video('a.mp4', protocol='fair')['motion_speed'].status, 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["scored", "False"], done.stderr


def test_a_fast_pan_keeps_its_speed_where_thumbnails_take_it_for_a_wipe(monkeypatch):
    monkeypatch.setattr("metric_impl.passes.fair.evidence.scene_changes", lambda _: [(0.0, 0.5)])
    assert speed_of(pan(1.5)).raw == pytest.approx(1.5, rel=0.05)
    assert speed_of(pan(0.2)).raw == pytest.approx(0.1, rel=0.15)

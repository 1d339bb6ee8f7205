from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image

from metric_impl.errors import Failed, NotApplicable
from metric_impl.inputs.folders import reading_revision
from metric_impl.inputs.video import open_video
from tests.inputs.clips import numbered_frames, numbers, write_animation, write_clip

SUFFIXES = [".gif", ".webp", ".png"]


@pytest.mark.parametrize("fps", [5, 6, 8, 10, 16, 20, 25, 30])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_merged_frames_and_the_rate_are_restored(tmp_path, suffix, fps):
    random = np.random.default_rng(fps)
    for _ in range(4):
        shown = np.repeat(range(6), random.permutation([1, 1, 1, 2, *random.integers(1, 14, 2)]))
        video = open_video(write_animation(tmp_path / f"a{suffix}", numbered_frames()[shown], 1000 / fps))
        assert (numbers(video), video.fps) == (list(shown), fps)


@pytest.mark.parametrize("fps", [8, 9, 12, 15, 16, 24, 28, 30, 50])
def test_a_gif_whose_delays_alternate_has_its_mean_rate(tmp_path, fps):
    frames = np.tile(numbered_frames(), (4, 1, 1, 1))
    video = open_video(write_clip(tmp_path / "a.gif", frames, "gif", "gray", fps=Fraction(fps)))
    assert (video.frame_count, video.fps) == (48, fps)


@pytest.mark.parametrize(
    ("suffix", "delays", "count", "fps"),
    [
        (".webp", [62] * 4, 4, 16),
        (".webp", [41, 41, 41 * 60], 62, 24),
        (".gif", [80] * 4, 4, 12.5),
        (".gif", [40, 40, 1000 / 24 * 13], 15, 24),
        (".gif", [120, 120, 120 * 13], 15, pytest.approx(25 / 3)),
        (".gif", [200, 300, 200], 7, 10),
        (".gif", [100, 100, 100, 0], 4, 10),
        (".gif", [0] * 4, 4, None),
    ],
)
def test_delays(tmp_path, suffix, delays, count, fps):
    video = open_video(write_animation(tmp_path / f"a{suffix}", numbered_frames(len(delays)), delays))
    assert (video.frame_count, video.fps) == (count, fps)


def test_delays_that_fit_no_rate_keep_their_times(tmp_path):
    video = open_video(write_animation(tmp_path / "a.gif", numbered_frames(5), [100, 130, 70, 100, 330]))
    assert numbers(video) == [0, 1, 2, 3, 4, 4, 4]
    assert video.times() == pytest.approx([0, 0.1, 0.23, 0.3, 0.4, 0.51, 0.62])


def test_a_frozen_gif_is_a_video_and_one_short_picture_is_a_still(tmp_path):
    video = open_video(write_animation(tmp_path / "a.gif", numbered_frames()[[0] * 16], 100))
    assert (numbers(video), video.fps) == ([0] * 16, None)
    with pytest.raises(NotApplicable, match="still image"):
        open_video(write_animation(tmp_path / "a.gif", numbered_frames(1), 100))


@pytest.mark.parametrize("disposal", [0, 1, 2, 3])
@pytest.mark.parametrize("ground", [(0, 0, 0, 0), (9, 99, 199, 255)])
def test_a_gif_is_composed_as_ffmpeg_composes_it(tmp_path, disposal, ground):
    frames = np.full((5, 32, 48, 4), ground, np.uint8)
    for index, frame in enumerate(frames):
        frame[8:16, 6 * index : 6 * index + 8] = (250, 40 * index, 0, 255)
    path = write_animation(tmp_path / "a.gif", frames, 100, disposal=[1] + [disposal] * 4)
    capture = cv2.VideoCapture(str(path))
    np.testing.assert_array_equal(
        list(open_video(path).frames()), [capture.read()[1][..., ::-1] for _ in frames]
    )


def test_the_poster_of_a_png_is_not_a_frame(tmp_path):
    path = write_animation(tmp_path / "a.png", numbered_frames(4), 100, default_image=True)
    assert numbers(open_video(path)) == [1, 2, 3]


def test_limits_count_the_restored_frames(tmp_path):
    with pytest.raises(Failed, match="20,000 frames"):
        open_video(write_animation(tmp_path / "a.gif", numbered_frames(3), [20, 20, 600_000]))
    with pytest.raises(Failed, match="8,192 pixels"):
        open_video(write_animation(tmp_path / "a.png", numbered_frames(2, (8200, 2)), 100))


def test_only_what_format_1_read_wrongly_has_a_revision(tmp_path):
    frames = numbered_frames()
    Image.fromarray(frames[0]).save(tmp_path / "still.png")
    write_clip(tmp_path / "plain.mp4")
    for name, pictures, delays in [
        ("plain.gif", frames, 100),
        ("still.gif", frames[:1], 0),
        ("merged.gif", frames[[0, 1, 1]], 100),
        ("frozen.gif", frames[[0, 0, 0]], 100),
        ("eight.gif", frames, [120, 130] * 6),
        ("no_delay.gif", frames, 0),
        ("animated.webp", frames, 100),
    ]:
        write_animation(tmp_path / name, pictures, delays)
    revised = {path.stem for path in tmp_path.iterdir() if reading_revision(str(path))}
    assert revised == {"merged", "frozen", "eight", "no_delay", "animated"}

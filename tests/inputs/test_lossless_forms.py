"""The same pictures at the same times get the same score."""

import numpy as np
import pytest
import torch
from PIL import Image

from metric_impl import score_video
from tests.inputs.clips import pan, write_animation, write_clip

CONTAINERS = {
    "h264.mp4": {
        "codec": "libx264rgb",
        "pixels": "rgb24",
        "codec_options": {"crf": "0", "preset": "ultrafast"},
    },
    "ffv1.mkv": {"codec": "ffv1", "pixels": "bgr0"},
    "png.mov": {"codec": "png", "pixels": "rgb24"},
    "raw.avi": {"codec": "rawvideo", "pixels": "bgr24"},
    "ffmpeg.apng": {"codec": "apng", "pixels": "rgb24"},
}


@pytest.mark.parametrize("seed", range(5))
def test_one_clip_scores_the_same_in_every_lossless_form(tmp_path, seed):
    random = np.random.default_rng(seed)
    fps, speed = int(random.choice([5, 8, 10, 16, 25, 30])), int(random.integers(1, 5))
    stalls = random.permutation([1, 1, *random.integers(1, 6, 2)])
    # 216 colours, which a GIF can hold.
    frames = np.repeat(np.array(pan(4, speed, seed)) // 43 * 51, stalls, axis=0)
    forms = [write_clip(tmp_path / name, frames, fps=fps, **options) for name, options in CONTAINERS.items()]
    forms += [write_animation(tmp_path / f"a.{kind}", frames, 1000 / fps) for kind in ("gif", "webp", "png")]
    (folder := tmp_path / "frames").mkdir()
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{index}.png")

    def score(video, **options):
        [result] = score_video(video, metrics=["motion_magnitude"], protocol="preview", **options).values()
        return result.raw

    expected = score(frames, fps=fps)
    assert expected == pytest.approx(speed * 3 / (len(frames) - 1), rel=0.05)
    assert {form.name: score(form) for form in forms} == {form.name: expected for form in forms}
    assert score(folder, fps=fps) == score(torch.from_numpy(frames), fps=fps) == expected


def test_a_frozen_gif_scores_zero(tmp_path):
    frozen = write_animation(tmp_path / "a.gif", pan(1) * 16, 100)
    [result] = score_video(frozen, metrics=["motion_magnitude"], protocol="preview").values()
    assert result.raw == 0

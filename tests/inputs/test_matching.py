import json

import numpy as np
import pytest
from PIL import ImageFilter

from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.video import open_video
from metric_impl.passes.pairs.evidence import MIN_VISIBLE_MOTION, match_first_frame, visible_motion
from tests.inputs.clips import write_clip
from tests.inputs.scenes import degrade, place, scene

SMOOTH = scene(1, shapes=6).filter(ImageFilter.GaussianBlur(2))


@pytest.mark.parametrize(
    ("image", "shown", "verified", "method"),
    [
        (scene(1, shapes=150), scene(1, shapes=150), True, "sift_ransac"),
        (SMOOTH, SMOOTH, True, "texture_correlation"),
        (scene(1, shapes=150), scene(2, shapes=150), False, "texture_correlation"),
        (SMOOTH, scene(2, shapes=0), False, "texture_correlation"),
    ],
)
def test_first_frames(tmp_path, image, shown, verified, method):
    image.save(tmp_path / "input.png")
    write_h264(tmp_path / "a.mp4", [degrade(place(shown, (0, -36, 416, 276), (416, 240)))], 8)
    match = json.loads(json.dumps(match_first_frame(tmp_path / "input.png", open_video(tmp_path / "a.mp4"))))
    assert (match["verified"], match["method"], match["minimum_required_inliers"]) == (verified, method, 40)
    assert (match["inliers"] >= 40) == (method == "sift_ransac") == ("correlation" not in match)


def motion(tmp_path, change, count=8):
    picture = np.array(scene(1, (320, 192)), float)
    frames = [np.uint8(np.clip(change(picture.copy(), index), 0, 255)) for index in range(count)]
    return visible_motion(
        open_video(write_clip(tmp_path / "a.mp4", frames, codec_options={"crf": "32", "g": "3"}))
    )


def test_codec_noise_grain_and_flicker_are_not_motion(tmp_path):
    rng = np.random.default_rng(0)
    assert motion(tmp_path, lambda picture, _: picture + rng.normal(0, 6, picture.shape)) < MIN_VISIBLE_MOTION
    assert motion(tmp_path, lambda picture, index: 0.8 * picture + 25 * (index % 2)) < MIN_VISIBLE_MOTION
    assert motion(tmp_path, lambda picture, _: picture, count=1) == 0


def test_a_slow_pan_or_one_small_object_is_motion(tmp_path):
    def crossing(picture, index):
        picture[20:34, 20 + 3 * index : 34 + 3 * index] = 255
        return picture

    assert motion(tmp_path, crossing) > MIN_VISIBLE_MOTION
    assert motion(tmp_path, lambda picture, index: np.roll(picture, index // 2, 1)) > MIN_VISIBLE_MOTION

import json

import numpy as np
import pytest

from metric_impl.errors import NotApplicable
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2 import Sam2Tracker
from metric_impl.passes.motion.metrics import accuracy, magnitude
from tests.motion.support import ALIGNMENT, measure, sam_weights, scene


@pytest.mark.parametrize("max_side", [1920, 200])
def test_a_pan_of_three_pixels_measures_three(tmp_path, max_side):
    video, _ = scene(tmp_path, pan=3)
    raw, details, _ = magnitude(measure(video, wanted=["flow"], max_side=max_side)["flow"].facts)
    assert raw == pytest.approx(3, rel=0.05)
    assert details["pair_medians"] == pytest.approx([3] * 3, rel=0.05)


def test_a_small_moving_object_has_no_magnitude(tmp_path):
    video, _ = scene(tmp_path, speed=5)
    assert magnitude(measure(video, wanted=["flow"])["flow"].facts).raw < 0.05


def test_a_moving_object_beats_a_drifting_camera(tmp_path):
    parameters = MaskParameters(network="sam2_tiny", image_size=512)
    tracker = Sam2Tracker(sam_weights("sam2_tiny"), parameters, "cpu")
    moving, drifting = (
        accuracy(measure(*clip, tracker=tracker)["contrast"].facts)
        for clip in (scene(tmp_path, speed=4, frames=3), scene(tmp_path, pan=4, speed=-4, frames=3))
    )
    assert moving.raw > 3
    assert drifting.raw < 0.5
    assert moving.details["pair_coverage"] == drifting.details["pair_coverage"] == 1


def test_empty_and_full_regions_are_left_out_of_the_mean(tmp_path):
    video, masks = scene(tmp_path, speed=4, frames=5)
    everywhere = accuracy(measure(video, masks)["contrast"].facts).details
    contrasts = np.subtract(everywhere["foreground_max"], everywhere["background_max"])
    masks[1] = False
    # Dilation closes this hole.
    masks[2] = True
    masks[2, 50:70, 50:70] = False
    raw, details, _ = accuracy(measure(video, masks)["contrast"].facts)
    assert raw == pytest.approx(contrasts[[0, 3]].mean(), abs=1e-5)
    assert (details["skipped_pairs"], details["pair_coverage"]) == ([1, 2], 0.5)
    assert details["foreground_fractions"][1:3] == [0, 1]
    assert details["foreground_max"][1:3] == details["background_max"][1:3] == [None, None]
    assert json.loads(json.dumps(details, allow_nan=False))["alignment"] == ALIGNMENT


@pytest.mark.parametrize("fill", [False, True])
def test_a_video_whose_pairs_all_skip_has_no_score(tmp_path, fill):
    video, masks = scene(tmp_path)
    facts = measure(video, np.full_like(masks, fill))["contrast"].facts
    with pytest.raises(NotApplicable) as caught:
        accuracy(facts)
    assert caught.value.reason == "every_pair_skipped"


def test_a_still_pair_counts_as_zero_contrast():
    facts = {"foreground_max": [0.0, 5.0], "background_max": [0.0, 1.0], "foreground_fractions": [0.1, 0.1]}
    raw, details, _ = accuracy({**facts, "instances": 1, "alignment": {}})
    assert (raw, details["skipped_pairs"]) == (2, [])

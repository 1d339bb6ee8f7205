import hashlib

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from metric_impl.inputs.video import open_video
from metric_impl.networks.dis import DisFlow
from metric_impl.passes.motion.flow import Size, accuracy_view, dilate, lower_median, magnitude_view, maxima
from metric_impl.verify.selftest.flow import FOLDER, goldens

quick = settings(derandomize=True, max_examples=60, deadline=None)
speeds = arrays(np.float32, (4, 6), elements=st.floats(0, 512, width=32))


@quick
@given(speeds)
def test_the_median_is_the_lower_one(values):
    before = values.copy()
    assert lower_median(torch.from_numpy(values)).item() == sorted(before.flat)[11]
    assert np.array_equal(values, before)


@quick
@given(speeds, arrays(bool, (4, 6)))
def test_maxima_split_by_region(values, region):
    expected = values[region].max(initial=0), values[~region].max(initial=0)
    assert tuple(maxima(torch.from_numpy(values), region).tolist()) == expected


@quick
@given(st.integers(114, 1920), st.integers(114, 1920))
def test_below_the_cap_the_metrics_share_the_network_input_and_on_even_sides_the_field(width, height):
    magnitude, accuracy = magnitude_view(Size(width, height), 1920), accuracy_view(Size(width, height), 1920)
    assert magnitude.shrink == accuracy.shrink
    assert (magnitude == accuracy) == (width % 2 == height % 2 == 0)


def test_the_two_caps_round_differently():
    source = Size(2148, 300)
    for view, width in (magnitude_view(source, 1920), 960), (accuracy_view(source, 1920), 959):
        image = view.shrink.image(np.zeros((300, 2148, 3), np.uint8), "cpu")
        assert image.shape == (3, 134, width)
        assert view.shrink.network_size == (width, 134)


def test_dilation_is_a_square_cut_by_the_frame():
    mask, expected = np.zeros((2, 40, 40), bool)
    mask[3, 20] = expected[:14, 10:31] = True
    assert np.array_equal(dilate(mask, 21), expected)


@pytest.mark.parametrize(("name", "clip"), goldens()["clips"].items())
def test_the_decoder_gives_the_recorded_bytes(name, clip):
    frames = np.stack(list(open_video(FOLDER / name).frames()))
    assert hashlib.sha256(frames.tobytes()).hexdigest() == clip["rgb_sha256"]


@pytest.mark.parametrize("shape", [(DisFlow.min_side, 960), (960, DisFlow.min_side)])
def test_dis_takes_the_thinnest_images_that_it_admits(shape):
    image = 255 * torch.rand(3, *shape, generator=torch.Generator().manual_seed(0))
    (field,) = DisFlow().flows([image, image])
    torch.testing.assert_close(field, torch.zeros(2, *shape), atol=0.01, rtol=0)

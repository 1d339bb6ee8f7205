"""tapnet's outputs on generated weights, and their tolerances."""

import json
from pathlib import Path

import numpy as np

from metric_impl.passes.tracks.records import TrackParameters

RECORDED = Path(__file__).parent / "recorded"
EXPECTED = json.loads((RECORDED / "expected.json").read_bytes())


def parameters(support_count, target_count, max_frames=150):
    return TrackParameters(
        support_count=support_count, target_count=target_count, max_frames=max_frames, seed=17
    )


def assert_within(actual, expected, tolerance):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)

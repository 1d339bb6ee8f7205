import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays

from metric_impl.passes.motion.pictures import MAX_SPEED, MaskSequence, speeds_from_bytes, speeds_to_bytes


@settings(derandomize=True, max_examples=50, deadline=None)
@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=11)))
def test_masks_survive_storage(masks):
    sequence = MaskSequence(*masks.shape[1:])
    for mask in masks:
        sequence.append(mask)
    restored = MaskSequence.from_arrays(sequence.to_arrays())
    assert len(restored) == len(masks)
    assert np.array_equal([restored[t] for t in range(len(masks))], masks)


def test_speeds_keep_slow_motion_and_saturate():
    speeds = np.array([0, 0.1, 3, MAX_SPEED, 10 * MAX_SPEED], np.float32)
    restored = speeds_from_bytes(speeds_to_bytes(speeds))
    np.testing.assert_allclose(restored, [0, 0.1, 3, MAX_SPEED, MAX_SPEED], rtol=0.05)

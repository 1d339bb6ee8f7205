"""SAM's kernels against their plain forms."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from metric_impl.kernels import attention
from metric_impl.kernels.enlarge import positive_when_enlarged


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.06)])
@pytest.mark.parametrize("shape", [(3, 2, 64, 70, 8), (1, 1, 300, 600, 4), (2, 2, 5, 70, 4)], ids=str)
@pytest.mark.parametrize(("sharpness", "common"), [(0, 0), (0.3, 0), (0.3, 100), (40, 0)])
def test_attention_is_softmax_however_large_the_scores(dtype, tolerance, shape, sharpness, common):
    batch, heads, queries, keys, width = shape
    sizes, random = ((queries, 8), (keys, 8), (keys, width)), torch.Generator().manual_seed(0)
    query, key, value = (torch.randn(batch, heads, *size, generator=random) for size in sizes)
    parts = (sharpness * query).to(dtype), (key + common).to(dtype), value.to(dtype)
    query, key, value = (part.double() for part in parts)
    expected = (query @ key.mT).softmax(-1) @ value
    torch.testing.assert_close(attention.attend(*parts).double(), expected, atol=tolerance, rtol=0)


@given(st.integers(1, 200), st.integers(1, 200), st.floats(-3, 3), st.integers(0, 9))
def test_enlarged_masks_are_those_of_a_bilinear_resize(height, width, offset, seed):
    logits = np.random.default_rng(seed).normal(offset, 1, (2, 16, 16)).astype(np.float32)
    resized = F.interpolate(torch.from_numpy(logits)[None], (height, width), mode="bilinear")[0].numpy()
    differing = positive_when_enlarged(logits, height, width) != (resized > 0)
    assert np.abs(resized[differing]).max(initial=0) < 1e-5

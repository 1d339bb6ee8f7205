"""SAM's kernels against their plain forms."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from metric_impl.kernels import attention, attention_cpu
from metric_impl.kernels.enlarge import positive_when_enlarged
from metric_impl.kernels.lanes import MULTIPLIES_PAIRS
from metric_impl.kernels.threads import on_torch_threads

KERNEL_TYPES = [(torch.float32, 1e-5), *[(torch.bfloat16, 0.02)] * MULTIPLIES_PAIRS]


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


@given(
    st.tuples(st.integers(1, 3), st.integers(1, 3), st.integers(1, 280), st.integers(1, 220)),
    st.tuples(st.integers(1, 20), st.integers(1, 20)).map(sorted),
    st.sampled_from(KERNEL_TYPES),
)
def test_the_cpu_kernel_takes_any_counts_and_strides_and_keeps_a_nan_to_its_query(counts, pairs, arithmetic):
    (batch, heads, queries, keys), (narrow, wide), (dtype, tolerance) = counts, pairs, arithmetic
    random = torch.Generator().manual_seed(0)
    query, key, value = (
        torch.randn(batch, tokens, heads, 2 * width + 2, generator=random).to(dtype).transpose(1, 2)[..., 2:]
        for tokens, width in ((queries, wide), (keys, wide), (keys, narrow))
    )
    query[0, 0, 0, 0] = torch.nan
    expected = (query.double() @ key.double().mT).softmax(-1) @ value.double()
    found = attention_cpu.attend(query, key, value).double()
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=tolerance, equal_nan=True)


def test_every_job_runs_once_on_torchs_threads_and_an_error_comes_back():
    done = []
    on_torch_threads(done.append, 50)
    assert sorted(done) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        on_torch_threads(lambda job: 1 / (job - 7), 50)


@given(st.integers(1, 200), st.integers(1, 200), st.floats(-3, 3), st.integers(0, 9))
def test_enlarged_masks_are_those_of_a_bilinear_resize(height, width, offset, seed):
    logits = np.random.default_rng(seed).normal(offset, 1, (2, 16, 16)).astype(np.float32)
    resized = F.interpolate(torch.from_numpy(logits)[None], (height, width), mode="bilinear")[0].numpy()
    differing = positive_when_enlarged(logits, height, width) != (resized > 0)
    assert np.abs(resized[differing]).max(initial=0) < 1e-5

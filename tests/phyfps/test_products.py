import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from metric_impl.kernels.lanes import WIDTH
from metric_impl.kernels.products import combine


@given(st.tuples(st.integers(1, 14), st.integers(1, 4), st.integers(1, 4)), st.integers(WIDTH, 3 * WIDTH))
def test_it_agrees_with_a_product_and_writes_nowhere_else(sizes, channels):
    rows, *shape = sizes
    torch.manual_seed(0)
    matrix, bias = torch.randn(rows, 3), torch.randn(channels)
    sources = torch.randn(shape[1], 6, shape[0], channels + 1).permute(1, 2, 0, 3)[::2, ..., 1:]
    sources[0, 0, 0, 0] = torch.nan
    whole = torch.zeros(rows + 1, *shape, channels + 2)
    combine(matrix.numpy(), sources, whole[:-1, ..., 1:-1], bias)
    expected = torch.einsum("ik,kabc->iabc", matrix, sources) + bias
    torch.testing.assert_close(whole[:-1, ..., 1:-1], expected, equal_nan=True)
    assert not whole[..., [0, -1]].any()
    assert not whole[-1].any()


@pytest.mark.parametrize("targets", [torch.zeros(2, 1, 1, WIDTH - 1), torch.zeros(2, 1, 1, WIDTH).half()])
def test_it_refuses_targets_that_it_would_overrun(targets):
    with pytest.raises(AssertionError):
        combine(torch.ones(2, 3).numpy(), torch.ones(3, 1, 1, WIDTH), targets)

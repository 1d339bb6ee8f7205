import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from metric_impl.kernels.chunks import chunks


@settings(derandomize=True, deadline=None)
@given(count=st.integers(1, 200), limit=st.integers(0, 64))
def test_chunks_have_one_shape_and_cover_each_row_once(count, limit):
    parts = list(chunks(np.arange(count), limit))
    sizes = list(map(len, parts))
    assert np.array_equal(np.concatenate(parts)[:count], np.arange(count))
    assert len(set(sizes)) == 1
    assert sizes[0] <= max(limit, 1)
    assert sum(sizes) - count < len(sizes)

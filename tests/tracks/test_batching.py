import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from metric_impl.networks.trajan.batching import in_chunks


@settings(derandomize=True, deadline=None)
@given(count=st.integers(1, 200), limit=st.integers(0, 64))
def test_chunks_have_one_shape_and_cover_each_row_once(count, limit):
    rows, sizes = np.arange(count), []

    def add(left, right):
        sizes.append(len(left))
        return left + right

    assert np.array_equal(in_chunks(add, limit, rows, 2 * rows), 3 * rows)
    assert len(set(sizes)) == 1
    assert sizes[0] <= max(limit, 1)
    assert sum(sizes) - count < len(sizes)

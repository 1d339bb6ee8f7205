from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from metric_impl.kernels import winograd
from metric_impl.kernels.lanes import WIDTH
from metric_impl.kernels.threads import Workers
from metric_impl.kernels.winograd import Filters

cases = given(
    size=st.tuples(st.integers(1, 31), st.integers(1, 40), st.integers(1, 40)),
    batch=st.integers(1, 60),
    threads=st.sampled_from([1, 2, 3, 11]),
)


@contextmanager
def torch_threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@pytest.fixture(autouse=True, scope="module")
def buffers_start_as_nan():
    """A value that is read before it is written then shows."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("metric_impl.kernels.threads.aligned", lambda size: np.full(size, np.nan, np.float32))
        yield


def layer(size, outputs, depth, batch):
    torch.manual_seed(0)
    x, weight, bias = (
        torch.randn(*size, WIDTH),
        torch.randn(outputs, WIDTH, depth, 3, 3) / 30,
        torch.randn(outputs),
    )
    direct = F.conv3d(prepared(x).movedim(-1, 0), weight, bias, padding="same").movedim(0, -1)
    return x, Filters(winograd.arrange(weight), bias, batch), direct


def prepared(source, target=None):
    # Not zero at zero, so that preparing the padding would show.
    return torch.sigmoid(source, out=target)


@settings(max_examples=40)
@cases
@pytest.mark.parametrize(
    ("outputs", "in_place"), [(WIDTH, True), (WIDTH, False), (3, False), (WIDTH + 7, False)]
)
def test_frames_agree_with_direct_convolution(outputs, in_place, size, batch, threads):
    x, filters, direct = layer((size[0] % 4 + 1, *size[1:]), outputs, 1, batch)
    out = x if in_place else torch.empty_like(direct).contiguous()
    with torch_threads(threads), Workers() as workers:
        winograd.convolve_frames(x, filters, out, workers, prepared)
    torch.testing.assert_close(out, direct, atol=1e-4, rtol=0)


@settings(max_examples=40)
@cases
@pytest.mark.parametrize("held", [1, 8_000 * WIDTH, winograd.PLANES_VALUES])
def test_volumes_agree_with_direct_convolution(held, size, batch, threads):
    x, filters, direct = layer(size, WIDTH, 3, batch)
    expected = x + direct
    with torch_threads(threads), Workers() as workers, patch.object(winograd, "PLANES_VALUES", held):
        winograd.add_convolved_volume(x, filters, workers, prepared)
    torch.testing.assert_close(x, expected, atol=3e-4, rtol=0)


@settings(max_examples=20)
@cases
@pytest.mark.parametrize("in_place", [True, False])
def test_it_runs_without_preparation_and_with_relu(in_place, size, batch, threads):
    x, filters, direct = layer((size[0] % 4 + 1, *size[1:]), WIDTH, 1, batch)
    source = prepared(x)
    out = source if in_place else x
    with torch_threads(threads), Workers() as workers:
        winograd.convolve_frames(source, filters._replace(relu=True), out, workers)
    torch.testing.assert_close(out, direct.relu(), atol=1e-4, rtol=0)


def test_workers_are_single_threaded_and_leave_other_threads_as_they_were():
    with torch_threads(3):
        with Workers() as workers:
            assert workers.map(lambda _: torch.get_num_threads(), range(9)) == [1] * 9
            assert torch.get_num_threads() == workers.count == 3
        with ThreadPoolExecutor() as later:
            assert later.submit(torch.get_num_threads).result() == 3

"""What fuses and replays launches. The second half needs a GPU."""

import pytest
import torch

from benchmarks.operators import DEVICE, fake_cuda
from metric_impl.kernels import launches

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="It needs an NVIDIA GPU")


def failing_compiler(monkeypatch, message):
    def compiled(*_):
        raise RuntimeError(message)

    monkeypatch.setattr(torch, "compile", lambda *_, **__: compiled)
    return launches.fused(torch.sin)


def test_a_machine_that_cannot_compile_is_told_once_and_goes_on(monkeypatch, caplog):
    sine = failing_compiler(monkeypatch, "Failed to find C compiler.\nSet TORCHDYNAMO_VERBOSE=1")
    with fake_cuda():
        launches.can_compile = True
        assert [sine(torch.empty(3, device=DEVICE)).shape for _ in range(2)] == [(3,)] * 2
    assert [message.endswith("C compiler.") for message in caplog.messages] == [True]


@pytest.mark.parametrize("message", ["CUDA out of memory", "an illegal memory access was encountered"])
def test_a_fault_of_the_device_is_not_taken_for_the_compilers(monkeypatch, message):
    sine = failing_compiler(monkeypatch, message)
    with fake_cuda():
        launches.can_compile = True
        with pytest.raises(RuntimeError, match=message):
            sine(torch.empty(3, device=DEVICE))
        assert launches.can_compile


@needs_gpu
def test_replays_follow_their_inputs_and_keep_earlier_results():
    def function(x, y):
        return [(x @ y).relu() + 1, x.sum(0)]

    replayed = launches.Replayed(function)
    inputs = [(torch.randn(n, 8, device=DEVICE), torch.randn(8, 8, device=DEVICE)) for n in (4, 9, 4, 9, 4)]
    with torch.inference_mode():
        results = [replayed(*each) for each in inputs]
    torch.testing.assert_close(results, [function(*each) for each in inputs])
    with torch.cuda.graph(torch.cuda.CUDAGraph()):  # The host program can still record its own.
        torch.randn(3, device=DEVICE)

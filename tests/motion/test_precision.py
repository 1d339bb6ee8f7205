from contextlib import nullcontext

import pytest
import torch

from metric_impl.kernels.precision import inference
from metric_impl.parameters import NetworkParameters


@pytest.mark.parametrize(
    ("precision", "device", "half", "autocast", "tf32"),
    [
        ("reference", "cuda:1", torch.float16, True, True),
        ("reference", "cuda", None, False, True),
        ("reference", "cpu", torch.float16, False, False),
        ("float32", "cuda", torch.bfloat16, False, False),
    ],
)
def test_precision_is_reduced_only_on_a_gpu(monkeypatch, precision, device, half, autocast, tf32):
    asked = []
    monkeypatch.setattr(torch, "autocast", lambda *args, enabled: nullcontext(asked.append((*args, enabled))))
    before = torch.backends.cudnn.allow_tf32
    with inference(NetworkParameters(precision=precision), device, half):
        assert torch.is_inference_mode_enabled()
        assert torch.backends.cudnn.allow_tf32 == tf32
        assert not torch.backends.cuda.matmul.allow_tf32
    assert asked == [("cuda", half, autocast)]
    assert torch.backends.cudnn.allow_tf32 == before

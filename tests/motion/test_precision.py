import pytest
import torch

from metric_impl.kernels import precision
from metric_impl.kernels.precision import inference, operand_type
from metric_impl.parameters import NetworkParameters

BACKENDS = torch.backends


@pytest.mark.parametrize(
    ("chosen", "device", "hardware", "half", "expected"),
    [
        ("reference", "cuda:1", False, torch.float16, torch.float16),
        ("reference", "cuda:0", True, torch.bfloat16, torch.bfloat16),
        ("reference", "cuda:0", False, torch.bfloat16, torch.float32),
        ("reference", "cpu", True, torch.bfloat16, torch.bfloat16),
        ("reference", "cpu", False, torch.bfloat16, torch.float32),
        ("reference", "cpu", True, torch.float16, torch.float32),
        ("float32", "cpu", True, torch.bfloat16, torch.float32),
        ("float32", "cuda:0", True, torch.float16, torch.float32),
    ],
)
def test_half_precision_needs_the_parameter_and_the_hardware(
    monkeypatch, chosen, device, hardware, half, expected
):
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: hardware)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 6) if hardware else (7, 5))
    assert operand_type(NetworkParameters(precision=chosen), device, half) == expected


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize(("chosen", "convolutions"), [("reference", "tf32"), ("float32", "ieee")])
def test_a_gpu_gets_tf32_in_convolutions_only_and_the_host_keeps_its_own_setting(
    monkeypatch, chosen, convolutions
):
    with monkeypatch.context() as host:
        host.setattr(BACKENDS, "fp32_precision", "tf32")
        with inference(NetworkParameters(precision=chosen), "cuda:0"):
            assert torch.is_inference_mode_enabled()
            assert (BACKENDS.cudnn.conv.fp32_precision, BACKENDS.cuda.matmul.fp32_precision) == (
                convolutions,
                "ieee",
            )
        assert BACKENDS.cudnn.conv.fp32_precision == BACKENDS.cuda.matmul.fp32_precision == "tf32"
    assert BACKENDS.cuda.matmul.fp32_precision == "none", "it still follows the host's wider setting"


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_a_gpus_sums_stay_in_float32():
    products = BACKENDS.cuda.matmul
    products.allow_fp16_accumulation = True
    try:
        with inference(NetworkParameters(), "cuda:0"):
            assert not products.allow_fp16_accumulation
        assert products.allow_fp16_accumulation
    finally:
        products.allow_fp16_accumulation = False

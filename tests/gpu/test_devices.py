from types import SimpleNamespace

import pytest
import torch

from metric_impl import devices
from metric_impl.devices import describe_device, resolve_device
from metric_impl.errors import CannotRun


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """A machine with an NVIDIA driver, as torch reports it."""

    def have(count=0, capability=(8, 9), cuda="13.0"):
        monkeypatch.setattr(devices, "NVIDIA_SIGNS", (tmp_path,))
        monkeypatch.setattr(devices, "gpu_count", lambda: count)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90", "sm_120", "compute_120"])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        gpu = SimpleNamespace(name="NVIDIA L4", total_memory=22 * 2**30)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: gpu)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices._warn_of_idle_gpu.cache_clear()
    return have


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({}, "update the driver"),
        ({"cuda": None}, "without CUDA"),
        ({"count": 1, "capability": (6, 1)}, "needs 7.5"),
    ],
)
def test_an_unusable_gpu_is_explained_once_by_auto_and_refused_by_name(machine, caplog, fault, cause):
    machine(**fault)
    assert [resolve_device("auto"), resolve_device("auto")] == ["cpu", "cpu"]
    assert [cause in message for message in caplog.messages] == [True]
    with pytest.raises(CannotRun, match=cause):
        resolve_device("cuda")


def test_a_gpu_that_is_hidden_on_purpose_gets_no_warning(machine, monkeypatch, caplog):
    machine()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert describe_device().startswith("cpu (")
    assert not caplog.messages


def test_a_usable_gpu_is_named(machine):
    machine(count=2)
    assert describe_device("cuda:1") == "cuda:1 (NVIDIA L4, 22 GB)"
    with pytest.raises(CannotRun, match="sees 2 GPUs"):
        resolve_device("cuda:2")

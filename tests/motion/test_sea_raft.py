from collections import defaultdict
from itertools import accumulate

import numpy as np
import pytest
import torch

from metric_impl.errors import Failed
from metric_impl.kernels import precision
from metric_impl.networks.sea_raft import SeaRaft, stream
from metric_impl.passes.motion.flow import Size, magnitude_view
from metric_impl.verify.selftest.check import FLOW_FIELD, largest_error
from metric_impl.verify.selftest.flow import (
    FOLDER,
    PARAMETERS,
    checks,
    compare,
    cropped_pair,
    goldens,
)
from metric_impl.weights.tensors import generate
from tests.motion.support import training_loop

FIELD_TOLERANCE = FLOW_FIELD.float32
CASES = goldens()["network"]


@pytest.fixture(scope="module")
def network():
    return SeaRaft(generate("sea_raft"), PARAMETERS, "cpu")


@pytest.fixture(scope="module")
def plain():
    return SeaRaft(generate("sea_raft"), PARAMETERS, "cpu", plain=True)


@pytest.fixture(scope="module")
def images():
    return list(255 * torch.rand(6, 3, 57, 66, generator=torch.Generator().manual_seed(0)))


def trace(network, images):
    """The network's activations on one pair, under their recorded names."""
    model, seen, hooks = network.model, defaultdict(list), []
    for name, module in model.named_modules():

        def keep(_, inputs, output, name=name):
            seen[name].append(output[0].clone())
            seen[f"into {name}"].append(inputs[0][0].clone())

        hooks.append(module.register_forward_hook(keep))
    (flow,) = network.flows(images)
    for hook in hooks:
        hook.remove()
    return {
        **{
            f"{recorded}.{layer}": seen[f"{ours}.{index}"][0]
            for recorded, ours in (("fnet", "features"), ("cnet", "context"))
            for index, layer in enumerate(["stem", "layer1", "layer2", "layer3"])
        },
        **{f"d{step}": coarse for step, coarse in enumerate(accumulate(seen["head"]))},
        "f1": seen["features"][0],
        "f2": seen["features"][1],
        "init": seen["context"][0],
        "corr1": seen["into motion"][0],
        "motion1": seen["motion"][0],
        "refine0_1": seen["refiners.0"][0],
        "h1": seen["refiners.1"][0],
        "h4": seen["refiners.1"][3],
        "mask": seen["blend"][0],
        "flow": flow,
    }


def test_selftest_passes_every_recorded_case():
    results = list(checks("cpu"))
    assert [check for check in results if not check.passed] == []
    recorded = goldens()
    assert {check.case for check in results} == {*CASES, *recorded["metric"], *recorded["accuracy_flow"]}


@pytest.mark.parametrize("fused", [True, False], ids=["winograd", "plain"])
@pytest.mark.parametrize("name", CASES)
def test_every_recorded_activation(monkeypatch, network, plain, name, fused):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", fused)
    case = CASES[name]
    actual = trace(network if fused else plain, cropped_pair(case, "cpu"))
    for key, expected in np.load(FOLDER / case["file"]).items():
        assert list(actual[key].shape) == case["arrays"][key]["shape"], key
        sampled = actual[key][tuple(slice(None, None, step) for step in case["arrays"][key]["step"])]
        tolerance = FIELD_TOLERANCE if key == "flow" else 1e-4 * np.abs(expected).max()
        assert largest_error(sampled, expected) <= tolerance, key


@pytest.mark.parametrize(("divisor", "encoded"), [(1, [1, 4, 1]), (2, [1, 2, 2, 1]), (64, [1] * 6)])
def test_batches_encode_each_frame_once_and_change_nothing(
    monkeypatch, network, plain, images, divisor, encoded
):
    expected = [next(network.flows(images[t : t + 2])) for t in range(5)]
    monkeypatch.setattr(stream, "MAX_BATCH", 4)
    batches = {network: [], plain: []}
    for each, seen in batches.items():
        monkeypatch.setattr(each, "batch_divisor", divisor)
        with each.model.features.register_forward_hook(lambda _, __, out, seen=seen: seen.append(len(out))):
            torch.testing.assert_close(list(each.flows(images)), expected, atol=FIELD_TOLERANCE, rtol=0)
    assert batches[plain] == encoded
    assert sum(batches[network]) == len(images)


def test_gpu_batches_shrink_as_frames_grow(plain):
    assert [plain.pairs_per_batch(*size) for size in [(240, 416), (540, 960), (2048, 2048)]] == [16, 8, 1]


def test_interleaved_passes_share_no_state(network, images):
    clips = images[:3], images[3:]
    interleaved = zip(*zip(*map(network.flows, clips), strict=True), strict=True)
    for clip, fields in zip(clips, interleaved, strict=True):
        torch.testing.assert_close(list(fields), list(network.flows(clip)), atol=0, rtol=0)
    assert not torch.is_inference_mode_enabled()


def test_the_gpu_path_survives_autocast(monkeypatch, plain):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    monkeypatch.setattr(precision, "operand_type", lambda parameters, device, half: half)
    check = next(compare(plain, reduced=True))
    assert FIELD_TOLERANCE < check.error < 0.1 < check.tolerance


def test_a_hosts_settings_change_nothing(network, images):
    expected = list(network.flows(images[:3]))
    with training_loop():
        fields = list(SeaRaft(generate("sea_raft"), PARAMETERS, "cpu").flows(images[:3]))
    torch.testing.assert_close(fields, expected, atol=0, rtol=0)


def test_a_side_of_113_is_too_small(network):
    frames = [np.zeros((113, 200, 3), np.uint8)] * 2
    with pytest.raises(Failed) as caught:
        next(magnitude_view(Size(200, 113), 1920).shrink.flows(frames, network))
    assert caught.value.reason == "frames_too_small"

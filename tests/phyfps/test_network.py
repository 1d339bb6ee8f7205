import numpy as np
import pytest
import torch

from metric_impl.inputs.video import open_video
from metric_impl.kernels import threads as workers
from metric_impl.networks.chronometer import Chronometer
from metric_impl.passes.phyfps.evidence import analysis_frames
from metric_impl.verify.selftest import phyfps as selftest
from metric_impl.verify.selftest.check import RECORDED as PACKAGED
from metric_impl.weights.containers import read_tensors
from tests.motion.support import training_loop
from tests.phyfps.support import CASES, RECORDED, parameters

NET_ODD = PACKAGED / "chronometer" / "net_odd.npz"
TINY = np.random.default_rng(0).integers(0, 256, (3, 2, 8, 9, 3), np.uint8)


@pytest.fixture(scope="module")
def tensors(generated_checkpoints):
    return read_tensors("chronometer", generated_checkpoints / "vc_common_10_60fps.ckpt")


@pytest.fixture(scope="module")
def fast(tensors):
    return Chronometer(tensors, parameters(), "cpu")


@pytest.fixture(scope="module")
def plain(tensors):
    return Chronometer(tensors, parameters(), "cpu", plain=True)


def assert_passes(checks, count=2):
    assert [check.passed for check in checks] == [True] * count, checks


def test_the_selftest_passes():
    assert_passes(list(selftest.checks("cpu")), count=4)


@pytest.mark.parametrize(
    ("path", "recording"),
    [
        ("fast", RECORDED / "net_long.npz"),
        ("plain", NET_ODD),
        pytest.param("plain", RECORDED / "net_long.npz", marks=pytest.mark.slow),
        pytest.param("plain", PACKAGED / "chronometer" / "net_window.npz", marks=pytest.mark.slow),
    ],
    ids=lambda value: getattr(value, "stem", value),
)
def test_recorded_outputs(request, path, recording):
    assert_passes(list(selftest.compare(request.getfixturevalue(path), path, dict(np.load(recording)))))


def test_the_comparison_notices_a_wrong_input(fast):
    recorded = dict(np.load(NET_ODD))
    recorded["frames"] = recorded["frames"][..., ::-1]
    assert [check.passed for check in selftest.compare(fast, "BGR", recorded)] == [False, False]


@pytest.mark.slow
def test_every_stage_at_full_size(fast):
    frames = np.stack(list(analysis_frames(open_video(RECORDED / CASES["full"]["clip"]), parameters())))
    recorded = {"frames": frames, "log_fps": np.array(CASES["full"]["window_log_fps"])}
    assert_passes(list(selftest.compare(fast, "full", recorded | dict(np.load(RECORDED / "full_taps.npz")))))


def test_batches_agree_with_single_windows_on_the_fast_path(fast, plain, monkeypatch):
    monkeypatch.setattr(plain, "batch_divisor", 8)
    sizes = []
    batched = list(plain.log_fps(TINY, lambda stage, x: stage == "attn_pool" and sizes.append(len(x))))
    assert sizes == [2, 1]
    assert np.ptp(batched) > 0.01
    np.testing.assert_allclose(list(fast.log_fps(TINY)), batched, atol=1e-4, rtol=0)


def test_batches_fit_the_card_and_shrink_to_one(fast, plain, monkeypatch):
    sizes = []
    for divisor in (1, 2, 4, 8):
        monkeypatch.setattr(plain, "batch_divisor", divisor)
        sizes.append(plain.batch_size(30 * 216 * 216))
    assert sizes == [3, 1, 1, 1]
    assert fast.batch_size(1) == 1


def test_later_windows_reuse_the_buffers_and_are_not_affected_by_them(fast, monkeypatch):
    used, buffer = set(), workers.buffer

    def watched(name, *shape):
        result = buffer(name, *shape)
        if name in ("branch", "planes"):
            used.add(result.data_ptr())
        return result

    for module in ("winograd", "volumes_cpu"):
        monkeypatch.setattr(f"metric_impl.kernels.{module}.buffer", watched)
    values = fast.log_fps(TINY[[0, 1, 0]])
    first = next(values)
    used.clear()
    assert list(values)[-1] == first
    assert len(used) == 2


def test_the_gpus_half_precision_stays_close(plain, monkeypatch):
    stages = {}
    (exact,) = plain.log_fps(TINY[:1], lambda name, x: stages.update({name: x[0].movedim(-1, 0).numpy()}))
    monkeypatch.setattr(plain.layers, "operands", torch.float16)
    (check,) = selftest.compare(plain, "half", {"frames": TINY[0], "log_fps": np.array(exact), **stages})
    assert 0 < check.error < check.tolerance


def test_an_overflow_is_redone_once_and_remembered(plain, monkeypatch):
    name, passes = "vae.encoder.down.0.block.0.conv1.bias", []
    monkeypatch.setitem(plain.layers.weights, name, plain.layers.weights[name] * 1e7)
    monkeypatch.setattr(plain, "batch_divisor", 16)
    exact = list(plain.log_fps(TINY[:2]))
    monkeypatch.setattr(plain.layers, "operands", torch.float16)
    assert list(plain.log_fps(TINY[:2], lambda stage, _: passes.append(stage))) == exact
    assert passes.count("attn_pool") == 3


def test_a_hosts_settings_change_nothing(fast):
    expected = list(fast.log_fps(TINY[:1]))
    with training_loop():
        assert list(fast.log_fps(TINY[:1])) == expected

import json
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from metric_impl.errors import CannotRun
from metric_impl.inputs.video import open_video
from metric_impl.kernels import onednn
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2 import Sam2Tracker, speedups, tracker
from metric_impl.networks.sam2.model import Session
from metric_impl.verify.selftest import masks as selftest
from tests.motion.support import sam_weights

RECORDED = Path(__file__).parent / "recorded"
BASE_PLUS, TINY = selftest.CASES["leaves_frame"], selftest.CASES["long_tiny"]
SMALL = MaskParameters(network="sam2_tiny", image_size=256)


def build(parameters, **options):
    return Sam2Tracker(sam_weights(parameters.network), parameters, "cpu", **options)


def follow(network, frames):
    """Yields each frame's results with the session that made them."""
    video = open_video(selftest.FOLDER / "long_tiny.mkv")
    propagation = network.start(video, [np.array(Image.open(selftest.FOLDER / "long_tiny_prompt_0.png")) > 0])
    for frame in islice(video.frames(), frames):
        yield propagation.step(frame), propagation.session


def held(value):
    """How many entries and tensor elements a structure holds."""
    if isinstance(value, torch.Tensor):
        return value.numel()
    if isinstance(value, dict):
        return held(list(value.values()))
    if isinstance(value, list | tuple):
        return len(value) + sum(map(held, value))
    return held(vars(value)) if hasattr(value, "__dict__") else 0


def failures(checks):
    checks = list(checks)
    assert checks
    return [check for check in checks if not check.passed]


def test_selftest_passes_on_both_models():
    for parameters in BASE_PLUS, TINY:
        sam_weights(parameters.network)
    results = list(selftest.checks("cpu"))
    assert failures(results) == []
    assert {check.case for check in results} == {"leaves_frame", "long_tiny"}


def test_selftest_yields_nothing_without_weights(monkeypatch):
    monkeypatch.setattr(selftest, "locate", lambda name: None)
    assert list(selftest.checks("cpu")) == []


def test_two_overlapping_objects():
    assert failures(selftest.compare(build(BASE_PLUS), RECORDED, "two_objects", 2)) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parameters", "folder", "name"),
    [
        (BASE_PLUS, RECORDED, "two_objects"),
        (BASE_PLUS, selftest.FOLDER, "leaves_frame"),
        (TINY, selftest.FOLDER, "long_tiny"),
    ],
    ids=["two_objects", "leaves_frame", "long_tiny"],
)
def test_whole_recorded_clip(parameters, folder, name):
    assert failures(selftest.compare(build(parameters), folder, name, None)) == []


def test_the_session_stops_growing_and_forgets_nothing_that_matters(monkeypatch):
    network = build(SMALL)
    pruned, sizes = zip(
        *((result.logits, held(session)) for result, session in follow(network, 19)), strict=True
    )
    assert sizes[15:] == (sizes[15],) * 4
    monkeypatch.setattr(Session, "forget", lambda *_: None)
    for expected, (result, _) in zip(pruned, follow(network, 19), strict=True):
        assert torch.equal(result.logits, expected)


@pytest.fixture(scope="module")
def plain():
    return [result for result, _ in follow(build(SMALL, speedups=()), 3)]


@pytest.mark.parametrize("speed_up", speedups.SPEEDUPS)
def test_each_speedup_agrees_with_the_plain_model(monkeypatch, plain, speed_up):
    monkeypatch.setattr(speedups, "MIN_KEYS_FOR_ONEDNN", 256)
    monkeypatch.setattr(speedups, "QUERIES_AT_ONCE", 100)
    for expected, (result, _) in zip(plain, follow(build(SMALL, speedups=[speed_up]), 3), strict=True):
        torch.testing.assert_close(result.logits, expected.logits, atol=0.05, rtol=0)
        torch.testing.assert_close(result.pointers, expected.pointers, atol=0.005, rtol=0)


def test_the_gpu_path_survives_autocast(monkeypatch, plain):
    monkeypatch.setattr(onednn, "applies", lambda _: False)
    monkeypatch.setattr(tracker, "inference", lambda _, device, half: torch.autocast(device, half))
    on_a_gpu = [step for step in speedups.SPEEDUPS if step is not speedups.rewrite_memory_attention]
    for expected, (result, _) in zip(plain, follow(build(SMALL, speedups=on_a_gpu), 3), strict=True):
        assert (result.masks & expected.masks).sum() > 0.98 * (result.masks | expected.masks).sum()
    assert not torch.equal(result.logits, expected.logits)


def test_loading_prints_nothing():
    program = (
        "import pathlib, sys; from metric_impl.networks.sam2.model import load;"
        "load(pathlib.Path(sys.argv[1]), 512)"
    )
    done = subprocess.run([sys.executable, "-c", program, sam_weights("sam2_tiny")], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("tensor", "no_object_pointer"),
        ("truncated", "Cannot read"),
        ("config", "config.json"),
        ("model", "describes"),
    ],
)
def test_damaged_weights_are_refused_with_the_fix(tmp_path, damage, named):
    published, weights = sam_weights("sam2_tiny"), tmp_path / "model.safetensors"
    config = json.loads(published.with_name("config.json").read_bytes())
    shutil.copyfile(published, weights)
    if damage == "tensor":
        save_file({name: tensor for name, tensor in load_file(published).items() if name != named}, weights)
    elif damage == "truncated":
        weights.write_bytes(published.read_bytes()[: 2**20])
    elif damage == "model":
        config["memory_attention_num_layers"] = 3
    (tmp_path / "config.json").write_text("{}" if damage == "config" else json.dumps(config))
    with pytest.raises(CannotRun, match=f"(?s)(?=.*{named}).*weights pull"):
        Sam2Tracker(weights, SMALL, "cpu")
    weights.unlink()

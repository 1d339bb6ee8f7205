import json
import shutil
from itertools import islice
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from metric_impl import loading, score_video
from metric_impl.errors import CannotRun
from metric_impl.kernels import attention
from metric_impl.kernels.precision import cpu_has_bfloat16
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2 import Sam2Segmenter, Sam2Tracker
from metric_impl.networks.sam2.model import Bank
from metric_impl.verify.selftest import masks as selftest
from tests.motion.support import sam_weights, scene, training_loop

RECORDED = Path(__file__).parent / "recorded"
BASE_PLUS, TINY = selftest.CASES["leaves_frame"], selftest.CASES["long_tiny"]
SMALL = MaskParameters(network="sam2_tiny", image_size=256, precision="float32")
RECORDINGS = {
    "two_objects": (BASE_PLUS, RECORDED),
    "leaves_frame": (BASE_PLUS, selftest.FOLDER),
    "long_tiny": (TINY, selftest.FOLDER),
}
needs_bfloat16 = pytest.mark.skipif(not cpu_has_bfloat16(), reason="This CPU has no bfloat16")


def build(parameters, **changes):
    return Sam2Tracker(sam_weights(parameters.network), parameters.model_copy(update=changes), "cpu")


@pytest.fixture(scope="module")
def small():
    return build(SMALL)


def logits(network, frames=3):
    _, video, prompts = selftest.open_case(RECORDED, "two_objects")
    batches = network.batches(islice(video.frames(), frames), video.frame_count, [*prompts, ~prompts[0]])
    return torch.cat([batch.logits for batch in batches])


def failures(checks):
    checks = list(checks)
    assert checks
    return [check for check in checks if not check.passed]


@pytest.mark.slow
def test_selftest_passes_on_both_models():
    for parameters in BASE_PLUS, TINY:
        sam_weights(parameters.network)
    results = list(selftest.checks("cpu"))
    assert failures(results) == []
    assert {check.case for check in results} == {"leaves_frame", "long_tiny"}


def test_selftest_yields_nothing_without_weights(monkeypatch):
    monkeypatch.setattr(selftest, "locate", lambda name: None)
    assert list(selftest.checks("cpu")) == []


@pytest.mark.parametrize(
    ("name", "precision"),
    [("two_objects", "float32"), pytest.param("long_tiny", "reference", marks=needs_bfloat16)],
)
def test_the_start_of_a_recorded_clip(name, precision):
    parameters, folder = RECORDINGS[name]
    assert failures(selftest.compare(build(parameters, precision=precision), folder, name, 2)) == []


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float32", pytest.param("reference", marks=needs_bfloat16)])
@pytest.mark.parametrize("name", RECORDINGS)
def test_whole_recorded_clip(name, precision):
    parameters, folder = RECORDINGS[name]
    assert failures(selftest.compare(build(parameters, precision=precision), folder, name, None)) == []


def test_a_bank_stops_growing(small):
    with torch.inference_mode():
        features = small.model.encode(torch.zeros(1, 256, 256, 3))
        bank = Bank(small.model, torch.ones(1, 1, 256, 256), small.model.pointer_places(30))
        results = [bank.step(features) for _ in range(18)]
    assert (len(bank.memories), len(bank.pointers)) == (7, 16)
    assert [id(held) for held in bank.pointers] == [id(results[t].pointers) for t in (0, *range(17, 2, -1))]


def test_a_gpus_batches_and_kernels_change_only_the_rounding(small, monkeypatch):
    expected = logits(small)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    monkeypatch.setattr(attention, "BAND_VALUES", 2**30)
    monkeypatch.setattr(small, "largest_batch", 2)
    torch.testing.assert_close(logits(small), expected, atol=0.05, rtol=0)


@pytest.mark.parametrize("precision", ["float32", "reference"])
def test_a_hosts_settings_change_no_score(tmp_path, precision):
    sam_weights("sam2_tiny")
    video, masks = scene(tmp_path, speed=3, frames=3)

    def scores():
        overrides = {"masks.image_size": 256, "masks.precision": precision}
        found = score_video(
            video.path, protocol="preview", overrides=overrides, masks=masks[:1], device="cpu"
        )
        return {name: (score.raw, score.details) for name, score in found.items()}

    with training_loop():
        inside = scores()
    loading._loaded.clear()
    assert inside == scores()
    assert inside["motion_accuracy"][0] > 1


def test_a_box_and_a_click_each_find_the_object(tmp_path):
    video, (mask, *_) = scene(tmp_path)
    segmenter = Sam2Segmenter(sam_weights("sam2_tiny"), SMALL, "cpu")
    encoded = segmenter.encode(next(iter(video.frames())))
    boxed, _ = segmenter.segment(encoded, box=(38, 38, 90, 90))
    guesses, qualities = segmenter.segment(encoded, points=[(60, 66, True)])
    for found in boxed[0], guesses[1 + qualities[1:].argmax()]:
        assert (found & mask).sum() > 0.9 * (found | mask).sum()


def test_the_likeliest_guess_stands_in_for_an_unstable_answer(tmp_path):
    video, _ = scene(tmp_path)
    segmenter = Sam2Segmenter(sam_weights("sam2_tiny"), SMALL, "cpu")
    encoded = segmenter.encode(video.first_frame())

    def replaced(box):
        masks, qualities = segmenter.segment(encoded, box=box)
        return qualities[0] == qualities[1:].max() and (masks[0] == masks[1 + qualities[1:].argmax()]).all()

    around_the_object, far_too_wide = (38, 38, 90, 90), (10, 10, 150, 110)
    assert (replaced(around_the_object), replaced(far_too_wide)) == (False, True)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("tensor", "no_object_pointer"),
        ("truncated", "cannot be read"),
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
        config["memory_attention_num_layers"] = 5
    (tmp_path / "config.json").write_text("{}" if damage == "config" else json.dumps(config))
    with pytest.raises(CannotRun, match=f"(?s)(?=.*{named}).*weights pull"):
        Sam2Tracker(weights, SMALL, "cpu")
    weights.unlink()

import json
import sys
from importlib import import_module
from itertools import islice

import cv2
import numpy as np
import pytest
import torch

from metric_impl.errors import CannotRun, SettingsError
from metric_impl.inputs.video import open_video
from metric_impl.loading import build_network
from metric_impl.passes.motion import FLOW, MASKS
from metric_impl.protocol import load_protocol
from metric_impl.verify.reference import source
from metric_impl.verify.reference.sam2_names import DUPLICATE, STACKED, meta_name, meta_state
from metric_impl.verify.selftest.check import RECORDED, largest_error
from metric_impl.weights.checkpoints import locate
from metric_impl.weights.containers import used_shapes, write_generated
from tests.bench.references import FOLDER, needs_references

OFFICIAL = load_protocol()


def build(stage, parameters, files, device, folder):
    parameters = parameters.model_copy(update={"engine": "reference"})
    return build_network(OFFICIAL.registry.stages[stage], parameters, files, device, folder)


@pytest.mark.parametrize("stage", source.REPOSITORIES)
def test_a_missing_repository_is_named(stage, tmp_path):
    files = dict.fromkeys(OFFICIAL.checkpoints([stage]), tmp_path)
    repository = source.REPOSITORIES[stage]
    with pytest.raises(CannotRun, match=f"{repository.name} .commit {repository.commit}"):
        build(stage, OFFICIAL.of(OFFICIAL.registry.stages[stage]), files, "cpu", tmp_path)


def test_dis_has_no_reference(tmp_path):
    with pytest.raises(SettingsError, match="no reference engine"):
        build("flow", load_protocol("preview").of(FLOW), {}, "cpu", tmp_path)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Registers a repository of one module, `utils`, as the stage "toy"."""

    def write(code, **packages):
        (tmp_path / "toy").mkdir()
        (tmp_path / "toy/utils.py").write_text(code)
        repository = source.Repository("toy", "someone", "abc1234", ".", ("utils",), packages)
        monkeypatch.setitem(source.REPOSITORIES, "toy", repository)
        return tmp_path

    return write


def test_importing_leaves_no_trace(toy, monkeypatch, capsys):
    folder = toy("import only_for_training\nprint('hello')\nANSWER = 42")
    monkeypatch.setitem(sys.modules, "utils", json)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    path = list(sys.path)
    with source.importing("toy", folder, {"only_for_training": object()}):
        assert import_module("utils").ANSWER == 42
    assert (sys.modules["utils"], sys.path, sys.dont_write_bytecode) == (json, path, False)
    assert "only_for_training" not in sys.modules
    assert [file.name for file in (folder / "toy").iterdir()] == ["utils.py"]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("packages", "message"), [({"absent_one": "absent-one"}, "pip install absent-one"), ({}, "`absent_one`")]
)
def test_a_missing_package_is_named(toy, packages, message):
    folder = toy("import absent_one", **packages)
    with pytest.raises(CannotRun, match=message), source.importing("toy", folder):
        import_module("utils")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "vision_encoder.backbone.blocks.3.mlp.proj_out.bias",
            "image_encoder.trunk.blocks.3.mlp.layers.1.bias",
        ),
        ("object_pointer_proj.proj_in.bias", "obj_ptr_proj.layers.0.bias"),
        ("object_pointer_proj.layers.0.bias", "obj_ptr_proj.layers.1.bias"),
        ("object_pointer_proj.proj_out.bias", "obj_ptr_proj.layers.2.bias"),
        ("prompt_encoder.mask_embed.layer_norm2.bias", "sam_prompt_encoder.mask_downscaling.4.bias"),
        ("memory_encoder.memory_fuser.layers.1.scale", "memory_encoder.fuser.layers.1.gamma"),
    ],
)
def test_sam_tensors_get_metas_names(name, expected):
    assert meta_name(name) == expected


def test_sam_point_embeddings_are_unstacked():
    state = meta_state({STACKED: torch.arange(8).view(4, 2), DUPLICATE: torch.zeros(1)})
    assert len(state) == 4
    assert state["sam_prompt_encoder.point_embeddings.2.weight"].tolist() == [[4, 5]]


@pytest.mark.parametrize("checkpoint", ["sam2_tiny", "sam2_base_plus"])
def test_the_reference_gets_every_value_that_our_sam_reads(checkpoint):
    ours = {name: torch.empty(shape, device="meta") for name, shape in used_shapes(checkpoint).items()}
    assert sum(map(torch.numel, meta_state(ours).values())) == sum(map(torch.numel, ours.values()))


def generated(stage, folder):
    files = {name: write_generated(name, folder) for name in OFFICIAL.checkpoints([stage])}
    return build(stage, OFFICIAL.of(OFFICIAL.registry.stages[stage]), files, "cpu", FOLDER)


@needs_references
def test_flow_gives_the_recorded_field_at_the_least_size(tmp_path):
    folder = RECORDED / "sea_raft"
    case = json.loads((folder / "goldens.json").read_bytes())["network"]["net_small"]
    crop = np.s_[: case["crop_height"], : case["crop_width"]]
    frames = islice(open_video(folder / case["clip"]).frames(), 2)
    (field,) = generated("flow", tmp_path).flows(
        torch.tensor(f[crop]).permute(2, 0, 1).float() for f in frames
    )
    sampled = field[tuple(slice(None, None, step) for step in case["arrays"]["flow"]["step"])]
    assert largest_error(sampled, np.load(folder / case["file"])["flow"]) <= 5e-4


@needs_references
def test_phyfps_gives_the_recorded_value(tmp_path):
    recorded = np.load(RECORDED / "chronometer/net_odd.npz")
    (value,) = generated("phyfps", tmp_path).log_fps([recorded["frames"]])
    assert largest_error(value, recorded["log_fps"]) <= 1e-4


@pytest.mark.slow
@needs_references
def test_tracks_give_the_recorded_outputs(tmp_path):
    network, folder = generated("tracks", tmp_path), RECORDED / "trajan"
    recorded = np.load(folder / "tapir.npz")
    tracks, _ = network.track(
        np.stack(list(open_video(folder / "tapir.mkv").frames())), recorded["queries_tyx"]
    )
    assert largest_error(tracks, recorded["states"][-1, ..., :2]) <= 2e-3
    recorded = np.load(folder / "autoencoder_short.npz")
    tracks, logits = network.reconstruct(
        *map(recorded.get, ("support_tracks", "support_visible", "queries_txy"))
    )
    assert largest_error(tracks, recorded["output"][:, :37, :2]) <= 1e-4
    assert largest_error(logits, recorded["output"][:, :37, 2:]) <= 1e-2


@pytest.mark.slow
@needs_references
@pytest.mark.parametrize(
    ("checkpoint", "case", "instances"),
    [("sam2_base_plus", "leaves_frame", 1), ("sam2_tiny", "long_tiny", 1)],
)
def test_masks_are_the_recorded_ones(checkpoint, case, instances):
    if not (weights := locate(checkpoint)):
        pytest.skip(f"There are no weights for {checkpoint}")
    parameters = load_protocol("official", {"masks.network": checkpoint}).of(MASKS)
    video = open_video(RECORDED / f"sam2/{case}.mkv")
    prompts = [cv2.imread(RECORDED / f"sam2/{case}_prompt_{index}.png", 0) > 0 for index in range(instances)]
    network = build(
        "masks",
        parameters.model_copy(update={"precision": "float32"}),
        {checkpoint: weights.path},
        "cpu",
        FOLDER,
    )
    followed = network.follow(islice(video.frames(), 3), video.frame_count, prompts)
    for masks, expected in zip(followed, np.load(RECORDED / f"sam2/{case}.npz")["masks"][:3], strict=True):
        assert ((masks & expected).sum((1, 2)) >= 0.999 * (masks | expected).sum((1, 2))).all()


@needs_references
def test_a_damaged_sam_file_is_refused(tmp_path):
    (file := tmp_path / "model.safetensors").write_bytes(b"not tensors")
    with pytest.raises(CannotRun, match="weights pull sam2_tiny"):
        build("masks", load_protocol("preview").of(MASKS), {"sam2_tiny": file}, "cpu", FOLDER)

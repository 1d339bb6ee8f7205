import hashlib
import os
import subprocess
import sys

import pytest

from metric_impl.errors import CannotRun
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe, WeightIdentity
from metric_impl.weights import checkpoints
from metric_impl.weights.checkpoints import CHECKPOINTS, WeightFile, cache_folder, locate
from metric_impl.weights.containers import read_tensors, write_generated, write_tensors
from tests.weights.support import lookalike, publish, put

NPZ = "track_autoencoder_ckpt.npz"


def test_files_of_one_name_are_told_apart_by_their_headers_not_their_folders(folder):
    misleading = {"sea_raft": "sam2_tiny", "sam2_tiny": "sam2_base_plus", "sam2_base_plus": "sea_raft"}
    for name, place in misleading.items():
        put(folder / place / "model.safetensors", lookalike(name))
        put(folder / place / "config.json", b"{}")
    assert {name: locate(name).path.parent.name for name in misleading} == misleading


@pytest.mark.parametrize("content", [b"", b"<html>", b"\xff" * 64, b"\x02\0\0\0\0\0\0\0[]"])
def test_a_foreign_safetensors_file_is_passed_over(folder, content):
    put(folder / "model.safetensors", content)
    assert locate("sea_raft") is None


def test_a_truncated_file_is_found_so_that_loading_names_the_damage(folder):
    path = put(folder / "model.safetensors", lookalike("sea_raft")[:-100])
    assert locate("sea_raft").path == path
    with pytest.raises(CannotRun, match="damaged"):
        read_tensors("sea_raft", path)


def test_sam_needs_its_configuration(folder):
    put(folder / "model.safetensors", lookalike("sam2_tiny"))
    assert locate("sam2_tiny") is None
    put(folder / "config.json", b"{}")
    assert locate("sam2_tiny")


def test_links_are_followed_and_loops_pipes_and_dead_links_do_no_harm(folder, tmp_path):
    put(tmp_path / "elsewhere" / "deep" / NPZ, b"weights")
    (folder / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "loop").symlink_to(folder)
    (folder / NPZ).symlink_to(tmp_path / "gone")
    os.mkfifo(tmp_path / "elsewhere" / NPZ)
    digest = hashlib.sha256(b"weights").hexdigest()
    assert locate("track_autoencoder") == WeightFile(folder / "link" / "deep" / NPZ, digest, False)


def test_a_huge_tree_is_refused(folder, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_FOLDERS", 2)
    (folder / "a" / "b").mkdir(parents=True)
    with pytest.raises(CannotRun, match="WORLDATLAS_WEIGHTS"):
        locate("bootstapir")


def test_the_folder_comes_before_the_hub_cache_and_that_before_ours(folder, tmp_path, monkeypatch):
    publish(monkeypatch, "chronometer", b"1")
    snapshot = tmp_path / "hub" / "models--xiangbog--Visual_Chronometer" / "snapshots" / "abc"
    for index, place in enumerate([cache_folder(), snapshot, folder]):
        path = put(place / "vc_common_10_60fps.ckpt", b"%d" % index)
        found = locate("chronometer")
        assert (found.path, found.published) == (path, place == snapshot)


def test_different_candidates_are_settled_only_by_one_being_published(folder, monkeypatch):
    first, second = put(folder / "a" / NPZ, b"one"), put(folder / "b" / NPZ, b"one")
    assert locate("track_autoencoder").path == first
    put(second, b"two")
    with pytest.raises(CannotRun) as refusal:
        locate("track_autoencoder")
    assert f"{first}, {second}" in str(refusal.value)
    publish(monkeypatch, "track_autoencoder", b"two")
    assert locate("track_autoencoder").path == second


def test_an_edited_configuration_makes_sam_stale_and_unofficial(folder, monkeypatch, cli):
    def masks():
        recipe = Recipe.with_local_weights(load_protocol())
        return recipe.stage_fingerprints["masks"], recipe.weights["sam2_base_plus"]

    publish(monkeypatch, "sam2_base_plus", content := lookalike("sam2_base_plus"))
    put(folder / "model.safetensors", content)
    found = []
    for config in (
        b"{}",
        b"{\r\n}\r\n",
        b'{"sigmoid_bias_for_mem_enc": 0}',
        b'{"sigmoid_bias_for_mem_enc": 1}',
    ):
        put(folder / "config.json", config)
        found.append(masks())
    published, saved_again, *edited = found
    assert published == saved_again
    assert published[1] == WeightIdentity(hashlib.sha256(content).hexdigest(), published=True)
    assert len({fingerprint for fingerprint, _ in found}) == 3
    assert not any(identity.published for _, identity in edited)
    assert "config.json" in cli("weights", "pin", "sam2_base_plus").stderr


def test_a_pin_holds_for_those_bytes_alone(folder, cli):
    path = put(folder / "model.safetensors", lookalike("owlvit"))
    for companion in CHECKPOINTS["owlvit"].companions:
        put(folder / companion, b"{}")
    assert not locate("owlvit").published
    (row,) = cli("weights", "pin", "owlvit", "--json").rows
    assert (row["state"], row["provenance"]) == ("published", "pinned")
    put(path, lookalike("owlvit", 1))
    assert not locate("owlvit").published


def test_generated_weights_cannot_be_pinned_in_any_container(folder, tmp_path, cli):
    tensors = dict(read_tensors("sea_raft", write_generated("sea_raft", tmp_path)))
    tensors["fnet.conv1.bias"] = tensors["fnet.conv1.bias"] + 1
    path = folder / CHECKPOINTS["sea_raft"].file_names[1]
    write_tensors(tensors, path)
    refused = cli("weights", "pin", "sea_raft")
    assert refused.exit_code == 1
    assert "generated" in refused.stderr
    assert not locate("sea_raft").published

    write_tensors({name: -values for name, values in tensors.items()}, path)
    assert "has not passed its check" in cli("weights", "pin", "sea_raft").stderr
    assert not locate("sea_raft").published


def test_pinning_needs_a_known_name_and_a_file(cli):
    assert cli("weights", "pin", "chronometer").exit_code == 1
    unknown = cli("weights", "pin", "../raft")
    assert unknown.exit_code == 2
    assert "sea_raft" in unknown.stderr


def test_the_list_gives_state_source_and_terms(folder, monkeypatch, cli):
    publish(monkeypatch, "bootstapir", b"real")
    put(folder / "bootstapir_checkpoint_v2.npy", b"real")
    put(folder / "[red]" / "model.safetensors", lookalike("sea_raft"))
    put(folder / "a" / NPZ, b"one")
    put(folder / "b" / NPZ, b"two")
    assert {row["name"]: row["state"] for row in cli("weights", "--json").rows} == {
        "sea_raft": "unverified",
        "sam2_base_plus": "absent",
        "sam2_tiny": "absent",
        "bootstapir": "published",
        "track_autoencoder": "unusable",
        "chronometer": "absent",
        "owlvit": "absent",
    }
    text = cli("weights").stdout
    for expected in ("Do not redistribute", "xiangbog/Visual_Chronometer", "weights pull sam2_tiny", "[red]"):
        assert expected in text


def test_locating_imports_nothing_heavy():
    code = "import sys, metric_impl.weights.checkpoints; print(*{'torch', 'jax', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""

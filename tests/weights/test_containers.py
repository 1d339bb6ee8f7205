import pickle
import random
import sys
import types
from collections import OrderedDict, defaultdict, deque, namedtuple
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.lib import format as npy

from metric_impl.errors import CannotRun
from metric_impl.weights import containers
from metric_impl.weights.checkpoints import locate
from metric_impl.weights.containers import GENERATED, READERS, read_tensors, used_shapes, write_tensors
from metric_impl.weights.tensors import generate, layout

TENSORS = {"net/~/a/w": np.arange(6, dtype=np.float32).reshape(2, 3), "net/~/a/b": np.ones(3, np.float32)}
Moments = namedtuple("Moments", "count mean")
each_container = pytest.mark.parametrize("suffix", READERS)


def expect(monkeypatch, tensors):
    shapes = {name: {"shape": values.shape} for name, values in tensors.items()}
    monkeypatch.setattr(containers, "layout", lambda _: shapes)


@pytest.fixture
def read(monkeypatch):
    expect(monkeypatch, TENSORS)
    return lambda path: read_tensors("small", path)


class CreatesFile:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def save_pickled(path, content):
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, {"descr": "|O", "fortran_order": False, "shape": ()})
        file.write(content)
    return path


def test_generated_checkpoints_are_found_whole_and_unpublished(generated_weights):
    found = {name: locate(name) for name in GENERATED if not name.startswith("sam2")}
    assert not any(file.published for file in found.values())
    counts = {name: len(read_tensors(name, file.path)) for name, file in found.items()}
    assert counts == {"sea_raft": 394, "bootstapir": 218, "track_autoencoder": 252, "chronometer": 218}
    assert len(layout("chronometer")) - len(used_shapes("chronometer")) == 32


@each_container
def test_a_container_gives_back_the_needed_tensors_and_is_reproducible(folder, read, suffix):
    first, second = folder / f"first{suffix}", folder / f"second{suffix}"
    for path in (first, second):
        write_tensors({**TENSORS, "surplus/step": np.zeros(1, np.int64)}, path)
    np.testing.assert_equal(read(first), TENSORS)
    assert first.read_bytes() == second.read_bytes()


@each_container
@pytest.mark.parametrize("wrong", [np.ones((3, 2), np.float32), np.ones((2, 3), np.int32)])
def test_missing_and_misshapen_tensors_are_named(folder, read, suffix, wrong):
    write_tensors({"net/~/a/w": wrong}, folder / f"file{suffix}")
    with pytest.raises(CannotRun, match=r"net/~/a/b is missing; net/~/a/w is .*, not float32 \(2, 3\)"):
        read(folder / f"file{suffix}")


@each_container
def test_damage_gives_a_clear_error(folder, read, suffix):
    path = folder / f"file{suffix}"
    write_tensors(TENSORS, path)
    whole = path.read_bytes()
    cuts = [whole[:length] for length in range(0, len(whole) - 30, 17)]
    for content in (*cuts, b"<html>Not found</html>", random.Random(0).randbytes(500)):
        path.write_bytes(content)
        with pytest.raises(CannotRun, match=r"cannot be read.*weights pull") as refusal:
            read(path)
        assert "False" not in str(refusal.value), "it must not advise an unsafe load"


def test_pickled_code_in_place_of_weights_is_refused(folder, read):
    marker = folder / "ran"
    save_pickled(folder / "file.npy", pickle.dumps(CreatesFile(marker)))
    torch.save({"a": CreatesFile(marker)}, folder / "file.pth")
    np.savez(folder / "file.npz", a=np.array(CreatesFile(marker)))
    for name, message in [
        ("file.npy", "another kind"),
        ("file.pth", "io.open"),
        ("file.npz", "Object arrays"),
    ]:
        with pytest.raises(CannotRun, match=message):
            read(folder / name)
    assert not marker.exists()


def test_foreign_classes_beside_haikus_parameters_are_inert(folder, read):
    optimiser = [Moments(1, np.ones(2)), deque([1]), defaultdict(list, a=[1]), Path("a"), {Fraction(1, 2)}]
    leaves = OrderedDict(w=TENSORS["net/~/a/w"], b=TENSORS["net/~/a/b"])
    tree = {"params": {"net/~/a": leaves}, "opt_state": optimiser, "hook": CreatesFile(folder / "ran")}
    np.save(folder / "file.npy", np.array(tree))
    np.testing.assert_equal(read(folder / "file.npy"), TENSORS)
    assert not (folder / "ran").exists()


def test_pickled_code_beside_a_lightning_state_is_inert(folder, read):
    state = {name: torch.from_numpy(values) for name, values in TENSORS.items()}
    torch.save({"state_dict": state, "callbacks": CreatesFile(folder / "ran")}, folder / "file.ckpt")
    np.testing.assert_equal(read(folder / "file.ckpt"), TENSORS)
    assert not (folder / "ran").exists()


def test_a_checkpoint_that_lightning_wrote_needs_neither_it_nor_omegaconf(monkeypatch):
    path = Path(__file__).parent / "tiny_lightning.ckpt"
    with pytest.raises(CannotRun, match=r"conv_in\.bias is missing.* and 205 more"):
        read_tensors("chronometer", path)
    names = ["probe_token", "vae.encoder.conv_in.weight", "vae.quant_conv.weight", "mlp.3.bias"]
    entries = {name: layout("chronometer")[name] for name in names}
    monkeypatch.setattr("metric_impl.weights.tensors.layout", lambda _: entries)
    expect(monkeypatch, generated := generate("chronometer"))
    np.testing.assert_equal(read_tensors("chronometer", path), generated)


def test_the_second_name_of_a_batch_norm_wins(folder, monkeypatch):
    ones = np.ones(2, np.float32)
    expect(monkeypatch, {"fnet.layer2.0.bn3.bias": ones})
    write_tensors(
        {"fnet.layer2.0.downsample.1.bias": ones, "fnet.layer2.0.bn3.bias": 0 * ones}, folder / "a.pth"
    )
    np.testing.assert_equal(read_tensors("sea_raft", folder / "a.pth"), {"fnet.layer2.0.bn3.bias": ones})


def test_trees_from_numpy_1_jax_and_old_haiku_load(folder, read, monkeypatch):
    import jax.numpy as jnp

    class FlatMapping(dict):
        __module__, __qualname__ = "haiku._src.data_structures", "FlatMapping"

        def __reduce__(self):
            return FlatMapping, (dict(self),)

    for module in ("haiku", "haiku._src", FlatMapping.__module__):
        monkeypatch.setitem(sys.modules, module, types.SimpleNamespace(FlatMapping=FlatMapping))
    leaves = FlatMapping(w=jnp.asarray(TENSORS["net/~/a/w"]), b=TENSORS["net/~/a/b"])
    tree = {"params": FlatMapping({"net/~/a": leaves}), "state": {}, "global_step": np.int32(7)}
    content = pickle.dumps(np.array(tree), protocol=3).replace(b"numpy._core", b"numpy.core")
    np.testing.assert_equal(read(save_pickled(folder / "file.npy", content)), TENSORS)

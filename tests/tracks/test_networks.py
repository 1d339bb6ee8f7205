"""Both networks against tapnet's recorded outputs, stage by stage."""

import copy
import hashlib
from dataclasses import replace

import jax
import numpy as np
import pytest

from metric_impl.inputs.video import open_video
from metric_impl.kernels.chunks import GPU_CHUNKS
from metric_impl.networks.trajan import Trajan, autoencoder, features, tracker
from metric_impl.passes.tracks.evidence import read_frames
from metric_impl.verify.selftest.tracks import (
    FOLDER,
    PARAMETERS,
    autoencoder_checks,
    compare_reduced,
    tracker_checks,
)
from metric_impl.weights.tensors import generate
from tests.tracks.recordings import EXPECTED, RECORDED, assert_within

TAPIR = dict(np.load(FOLDER / "tapir.npz"))
TAPIR_TOLERANCE = EXPECTED["tapir"]["tolerance"]
AUTOENCODER_TOLERANCE = EXPECTED["autoencoder"]["tolerance"]
QUERIES = TAPIR["queries_tyx"].astype(np.int32)
SHORT, FULL = FOLDER / "autoencoder_short.npz", RECORDED / "autoencoder_full.npz"


@pytest.fixture(scope="module")
def tensors():
    return generate("bootstapir"), generate("track_autoencoder")


@pytest.fixture(scope="module")
def network(tensors):
    return Trajan(*tensors, PARAMETERS, "cpu")


@pytest.fixture(scope="module")
def frames():
    return read_frames(open_video(FOLDER / "tapir.mkv"), 150)


@pytest.fixture(scope="module")
def pyramid(network, frames):
    return network.features(frames)


@pytest.fixture(autouse=True)
def precision_of_the_selftest():
    # The same setting lets direct calls share compiled code with the network's.
    with jax.default_matmul_precision("highest"):
        yield


def assert_recorded(name, actual):
    assert_within(actual, TAPIR[name], TAPIR_TOLERANCE[name])


def failures(checks):
    checks = list(checks)
    assert checks
    return [check for check in checks if not check.passed]


def test_generated_tensors_are_those_of_the_recordings(tensors):
    merged = {**tensors[0], **tensors[1]}
    for name, digest in EXPECTED["generated_tensor_sha256"].items():
        assert hashlib.sha256(merged[name].tobytes()).hexdigest() == digest


def test_resnet(network, frames):
    stem, group0, _, _, group3 = map(
        np.asarray, jax.jit(features.resnet)(network.tapir["resnet"], frames[:1])
    )
    assert_recorded("stem", stem[0, ::9, ::9, ::8])
    assert_recorded("group0", group0[0, ::9, ::9, ::8])
    assert_recorded("group3", group3[0, ::3, ::3, ::16])


def test_features_and_heat_maps(network, pyramid):
    assert_recorded("hires", np.asarray(pyramid[0])[::4, ::7, ::7, ::8])
    assert_recorded("lowres", np.asarray(pyramid[1])[::4, ::3, ::3, ::16])
    sought = jax.jit(tracker.query_features)(pyramid, QUERIES[:6, 0], TAPIR["queries_tyx"][:6, [2, 1]])
    assert_recorded("query_features", sought)
    heat, _ = jax.jit(tracker.match)(network.tapir, tracker.cost_volume(pyramid[1], sought)[3])
    assert_recorded("heat", heat[:2])


def test_every_refinement(network, pyramid):
    real, mixer = np.ones(5, bool), network.tapir["pips_mlp_mixer"]
    states = list(tracker.states(network.tapir, pyramid, real, QUERIES, 1))

    correlate = jax.jit(tracker.local_correlation)
    assert_recorded("corr", np.stack([correlate(pyramid, t, states[0][t, :6]) for t in range(5)], axis=1))
    block = tracker.mixer_block(
        mixer["block"], tracker.mixer_input(mixer["linear"], pyramid, states[0], 1), real
    )
    assert_recorded("block0", np.asarray(block).swapaxes(0, 1)[:6, :, ::16])

    ours = np.stack(states).swapaxes(1, 2)
    assert_within(ours[..., :2], TAPIR["states"][..., :2], TAPIR_TOLERANCE["states_xy"])
    assert_within(ours[..., 2:4], TAPIR["states"][..., 2:], TAPIR_TOLERANCE["states_logits"])


@pytest.mark.parametrize("recording", [SHORT, FULL], ids=["37 frames", "150 frames"])
def test_autoencoder(network, recording):
    recorded, weights = np.load(recording), network.autoencoder
    assert not failures(autoencoder_checks(network, recording))

    tokens = network.track_tokens(recorded["support_tracks"], recorded["support_visible"])
    assert_within(tokens, recorded["track_tokens"], AUTOENCODER_TOLERANCE["track_tokens"])
    memory = np.asarray(autoencoder.memories(weights, recorded["latents"]).tokens)[0, :, :896]
    assert_within(memory[::8, ::7], recorded["memory"], AUTOENCODER_TOLERANCE["memory"])
    queries = np.asarray(jax.jit(autoencoder.query_tokens)(weights, recorded["queries_txy"][:, 1:]))
    for rows, group in ((slice(0, 8), "queries_0_to_7"), (slice(8, 12), "queries_8_to_11")):
        tolerance = AUTOENCODER_TOLERANCE[group]["query_tokens"]
        assert_within(queries[rows, ::8], recorded["query_tokens"][rows], tolerance)


def test_dither_is_jaxs_current_stream(network):
    with jax.threefry_partitionable(True):
        assert np.array_equal(autoencoder.DITHER, jax.random.uniform(jax.random.PRNGKey(0), (1, 128, 64))[0])


@pytest.fixture
def bucketed(network):
    """The GPU's padding on the CPU, in chunks that shrink with the divisor and end part-filled."""
    network = copy.copy(network)
    network.sizes = replace(GPU_CHUNKS, tracker_points=48 * 8, encoder_points=200 * 8, decoder_queries=64)
    network.batch_divisor = 8
    return network


@pytest.mark.slow
def test_padded_frames_and_chunks_change_nothing(bucketed):
    assert not failures(tracker_checks(bucketed))
    assert not failures(autoencoder_checks(bucketed, SHORT))


@pytest.mark.slow
def test_lengths_in_one_bucket_share_compiled_code(bucketed, frames, caplog):
    def compilations(length):
        caplog.clear()
        with jax.log_compiles():
            tracks, visible = bucketed.track(frames[:length], QUERIES % [length, 256, 256])
            bucketed.encode(tracks / 256, visible)
        return sum("Compiling" in message for message in caplog.messages)

    assert compilations(2) > 0
    assert compilations(3) == 0


def test_the_gpus_half_precision_moves_tracks_by_a_fraction_of_a_pixel(network, pyramid, frames):
    halved = copy.copy(network)
    halved.half = True
    error = np.abs(halved.follow(pyramid, len(frames), QUERIES) - TAPIR["states"][-1])[..., :2].max()
    assert TAPIR_TOLERANCE["states_xy"] / 4 < error < 0.02
    assert not failures(compare_reduced(halved))


def test_an_overflow_is_redone_and_remembered(network, frames):
    spoiled = copy.copy(network)
    spoiled.tapir = jax.tree.map(lambda leaf: leaf, network.tapir)
    layer = spoiled.tapir["pips_mlp_mixer"]["block"]["mlp2_up"]
    layer["b"] = layer["b"] + 1e5
    spoiled.half = True
    positions, _ = spoiled.track(frames, QUERIES)
    assert np.isfinite(positions).all()
    assert not spoiled.half


def test_a_hosts_settings_change_nothing(tensors, network, frames):
    def outputs(network):
        positions, visible = network.track(frames, QUERIES)
        return positions, *network.reconstruct(positions / 256, visible, np.zeros((2, 3), np.float32))

    expected = outputs(network)
    settings = {
        "jax_enable_x64": True,
        "jax_numpy_rank_promotion": "raise",
        "jax_transfer_guard_host_to_device": "disallow",
    }
    before = {name: jax.config.values[name] for name in settings}
    try:
        for name, value in settings.items():
            jax.config.update(name, value)
        with jax.default_matmul_precision("bfloat16"), jax.numpy_dtype_promotion("strict"):
            np.testing.assert_equal(outputs(Trajan(*tensors, PARAMETERS, "cpu")), expected)
    finally:
        for name, value in before.items():
            jax.config.update(name, value)

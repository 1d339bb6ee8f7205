"""Every compiled function of TRAJAN, lowered and compiled for CUDA at a GPU's sizes, with no GPU."""

import os

import jax
import numpy as np
import pytest
from jax.experimental.topologies import get_topology_desc
from jax.sharding import make_single_device_sharding

from benchmarks.operators import shapes_only
from metric_impl.kernels.chunks import GPU_CHUNKS
from metric_impl.kernels.jax_runtime import arithmetic
from metric_impl.networks.trajan import autoencoder, features, tracker
from metric_impl.networks.trajan.layers import nest
from metric_impl.passes.tracks import TRACKS

# JAX registers its GPU plug-in once, and would otherwise want a driver.
os.environ.setdefault("JAX_SKIP_CUDA_CONSTRAINTS_CHECK", "1")
# 81 frames and the most that a clip is read for, each padded to its bucket.
USUAL_FRAMES, MOST_FRAMES = 88, 152
CARD = """
gpu_device_info {{
  threads_per_block_limit: 1024 threads_per_warp: 32 shared_memory_per_block: 49152 fpus_per_core: 128
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_core_limit: 65536 registers_per_block_limit: 65536 {}
}}
platform_name: "CUDA" dnn_version_info {{ major: 9 minor: 24 }} runtime_version {{ major: 13 minor: 0 }}
device_description_str: "{}"
"""
CARDS = {
    "NVIDIA H100 80GB HBM3": """cuda_compute_capability { major: 9 minor: 0 } core_count: 132
        device_memory_size: 85049802752 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
        shared_memory_per_core: 233472 shared_memory_per_block_optin: 232448 threads_per_core_limit: 2048
        clock_rate_ghz: 1.98""",
    "NVIDIA L4": """cuda_compute_capability { major: 8 minor: 9 } core_count: 58
        device_memory_size: 23580639232 memory_bandwidth: 300048000000 l2_cache_size: 50331648
        shared_memory_per_core: 102400 shared_memory_per_block_optin: 101376 threads_per_core_limit: 1536
        clock_rate_ghz: 2.04""",
}


def array(*shape, dtype=np.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


def calls(monkeypatch, frames):
    """By name, each compiled function with the shapes that it is called with for a clip of this length."""
    found = {}
    with monkeypatch.context() as patch:
        for owner in features, tracker, autoencoder:
            for name, function in vars(owner).items():
                if hasattr(function, "trace") and getattr(function, "__module__", None) == owner.__name__:
                    found[name] = None

                    def record(*arguments, name=name, function=function):
                        found[name] = function, arguments
                        return function.trace(*arguments).out_info

                    patch.setattr(owner, name, record)
        run_on_shapes(frames)
    assert [name for name, call in found.items() if not call] == []
    return found


def run_on_shapes(frames):
    tapir = tracker.prepare(nest(shapes_only("bootstapir"))["tapir"])
    levels = features.feature_pyramid(tapir, array(GPU_CHUNKS.feature_frames, 256, 256, 3, dtype=np.uint8))
    pyramid = tuple(array(frames, *level.shape[1:]) for level in levels)
    queries = array(GPU_CHUNKS.tracker_points // frames, 3, dtype=np.int32)
    *_, state = tracker.states(
        tapir, pyramid, array(frames, dtype=bool), queries, GPU_CHUNKS.tracker_frames, True
    )
    weights, support = nest(shapes_only("track_autoencoder")), GPU_CHUNKS.encoder_points // frames
    tokens = autoencoder.track_tokens(weights, array(support, frames, 2), array(support, frames, dtype=bool))
    latents = autoencoder.latents(weights, array(TRACKS.parameters.support_count, tokens.shape[1]))
    memories = autoencoder.memories(weights, latents)
    tracks = autoencoder.read_out(weights, memories, array(GPU_CHUNKS.decoder_queries, 3))
    assert state.shape == (frames, queries.shape[0], 388)
    assert tracks.shape == (GPU_CHUNKS.decoder_queries, 150, 4)


def test_all_of_them_lower_and_only_the_mixer_uses_float16(monkeypatch):
    modules = {
        name: function.trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
        for name, (function, arguments) in calls(monkeypatch, USUAL_FRAMES).items()
    }
    assert [name for name, text in modules.items() if "xf16>" in text] == ["mix"]


@pytest.mark.slow
@pytest.mark.parametrize("frames", [USUAL_FRAMES, MOST_FRAMES])
@pytest.mark.parametrize("card", CARDS)
def test_all_of_them_compile_and_leave_two_thirds_of_24_gb_free(monkeypatch, card, frames):
    pytest.importorskip("jax_cuda13_plugin", reason="It needs the cuda extra")
    described = CARD.format(CARDS[card], card)
    [device] = get_topology_desc(card, "cuda", target_config=described, topology="1x1x1").devices

    def placed(value):
        if not hasattr(value, "shape"):
            return value
        return jax.ShapeDtypeStruct(value.shape, value.dtype, sharding=make_single_device_sharding(device))

    gigabytes = {}
    for name, (function, arguments) in calls(monkeypatch, frames).items():
        with arithmetic(None, exact=False):
            used = function.lower(*jax.tree.map(placed, arguments)).compile().memory_analysis()
        total = used.temp_size_in_bytes + used.argument_size_in_bytes + used.output_size_in_bytes
        gigabytes[name] = total / 1e9
    assert 1 < max(gigabytes.values()) < 8, gigabytes

"""Every compiled function of TRAJAN, lowered for CUDA at a GPU's sizes for an 81-frame clip."""

import jax
import numpy as np
import pytest

from benchmarks.operators import shapes_only
from metric_impl.kernels.chunks import GPU_CHUNKS
from metric_impl.networks.trajan import autoencoder, features, tracker
from metric_impl.networks.trajan.layers import nest

FRAMES = 88


def array(*shape, dtype=np.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


@pytest.fixture
def lowered(monkeypatch):
    """By name, the CUDA module of each function that is called."""
    modules = {}
    for owner in features, tracker, autoencoder:
        for name, function in vars(owner).items():
            if hasattr(function, "trace") and getattr(function, "__module__", None) == owner.__name__:
                modules[name] = None

                def lower(*arguments, name=name, function=function):
                    traced = function.trace(*arguments)
                    modules[name] = modules[name] or traced.lower(lowering_platforms=("cuda",)).as_text()
                    return traced.out_info

                monkeypatch.setattr(owner, name, lower)
    return modules


def test_all_of_them_lower(lowered):
    tapir, weights = (
        tracker.prepare(nest(shapes_only("bootstapir"))["tapir"]),
        nest(shapes_only("track_autoencoder")),
    )
    levels = features.feature_pyramid(tapir, array(GPU_CHUNKS.feature_frames, 256, 256, 3, dtype=np.uint8))
    pyramid = tuple(array(FRAMES, *level.shape[1:]) for level in levels)
    queries = array(GPU_CHUNKS.tracker_points // FRAMES, 3, dtype=np.int32)
    *_, state = tracker.states(
        tapir, pyramid, array(FRAMES, dtype=bool), queries, GPU_CHUNKS.tracker_frames, True
    )
    support = GPU_CHUNKS.encoder_points // FRAMES
    tokens = autoencoder.track_tokens(weights, array(support, FRAMES, 2), array(support, FRAMES, dtype=bool))
    memories = autoencoder.memories(weights, autoencoder.latents(weights, tokens))
    tracks = autoencoder.read_out(weights, memories, array(GPU_CHUNKS.decoder_queries, 3))

    assert (state.shape, tracks.shape) == (
        (FRAMES, queries.shape[0], 388),
        (GPU_CHUNKS.decoder_queries, 150, 4),
    )
    assert [name for name, text in lowered.items() if not text] == []
    assert [name for name, text in lowered.items() if "xf16>" in text] == ["mix"]

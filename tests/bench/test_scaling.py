"""Scaling slices to whole clips, on networks that advance a clock instead of computing."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from metric_impl.kernels.chunks import chunks
from metric_impl.protocol import load_protocol
from metric_impl.verify.bench import clips, slices, track_trial, trials
from metric_impl.verify.reference.tracks import CHUNK


class Clock:
    now = 0.0

    def spend(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (slices, track_trial):
        monkeypatch.setattr(module, "perf_counter", lambda: clock.now)
    return clock


@pytest.fixture(scope="module", params=[5, 41], ids="{} frames".format)
def clip(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    return clips.open_clip(clips.draw_video(folder, 128, 120, request.param, 2), (), 2, folder)


def flow_network(clock):
    def flows(images):
        for index, image in enumerate(images):
            clock.spend(3 if index else 7)
            if index:
                yield torch.ones(2, *image.shape[1:])

    return SimpleNamespace(flows=flows, device="cpu", min_side=57)


def mask_network(clock):
    def follow(frames, frame_count, prompts):
        clock.spend(11)
        for remembered, _ in enumerate(frames):
            clock.spend(4 + min(remembered, 7))
            yield np.stack(prompts)

    return SimpleNamespace(follow=follow, device="cpu")


def phyfps_network(clock):
    def log_fps(windows):
        for window in windows:
            clock.spend(len(window))
            yield 3.0

    return SimpleNamespace(log_fps=log_fps, device="cpu")


class track_network:
    def __init__(self, clock):
        self.clock = clock

    def features(self, frames):
        self.clock.spend(30 * len(frames))

    def track(self, frames, queries):
        self.features(frames)
        self.clock.spend(5 * len(queries))
        return np.zeros((len(queries), len(frames), 2), np.float32), np.ones(
            (len(queries), len(frames)), bool
        )

    def reconstruct(self, support, visible, queries):
        self.clock.spend(100 + 0.5 * len(support) + 2 * len(queries))
        return (np.zeros((len(queries), support.shape[1], 2), np.float32),) * 2


TRIALS = {
    "flow": (trials.flow, flow_network, {}),
    "flow, two passes": (trials.flow, flow_network, {"flow.engine": "reference"}),
    "masks": (trials.masks, mask_network, {}),
    "phyfps": (trials.phyfps, phyfps_network, {"phyfps.resolution": 16}),
    "tracks": (track_trial.tracks, track_network, {}),
    "tracks, few": (
        track_trial.tracks,
        track_network,
        {"tracks.support_count": 9, "tracks.target_count": 100},
    ),
}


def billed(clock, clip, name, extent):
    trial, network, overrides = TRIALS[name]
    clock.now = 0.0
    result = trial(network(clock), clip, load_protocol("official", overrides), extent)
    return SimpleNamespace(spent=clock.now, seconds=clock.now + result.adjustment, slice=result.slice)


@pytest.mark.parametrize("name", TRIALS)
def test_a_slice_scales_to_what_the_whole_clip_costs(clock, clip, name):
    whole, sliced = (billed(clock, clip, name, extent) for extent in ("whole", "slice"))
    assert sliced.seconds == pytest.approx(whole.spent)
    assert (whole.seconds, whole.slice) == (whole.spent, None)
    assert (sliced.slice is None) == (sliced.spent == whole.spent)
    assert billed(clock, clip, name, "warm-up").spent <= sliced.spent


def test_the_reference_pays_for_flow_once_per_metric(clock, clip):
    assert (
        billed(clock, clip, "flow, two passes", "whole").spent
        == 2 * billed(clock, clip, "flow", "whole").spent
    )


@settings(derandomize=True, deadline=None)
@given(least=st.integers(1, 400), limit=st.integers(1, 600))
def test_no_engine_pads_a_slice(least, limit):
    count = track_trial.whole_chunks(least, limit)
    assert count >= least
    assert count % CHUNK == 0
    assert all(chunk.all() for chunk in chunks(np.ones(count), limit))


@pytest.mark.parametrize(("large_seconds", "expected"), [(30, 90), (19, 0), (100, 450)])
def test_noise_makes_no_cost_negative(large_seconds, expected):
    assert slices.growth((10, 20), (20, large_seconds), 100) == expected

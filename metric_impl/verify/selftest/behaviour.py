"""Checks that checkpoints do their job on clips whose motion is known.

Recorded outputs prove our equations on generated weights. Only this shows a real file that loads wrongly.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.memory import video_of
from metric_impl.kernels.transfer import upload
from metric_impl.loading import build_network
from metric_impl.networks.interfaces import FlowNetwork, PhyFpsNetwork, TrackNetwork
from metric_impl.passes.base import Stage
from metric_impl.passes.motion import FLOW
from metric_impl.passes.phyfps import PHYFPS
from metric_impl.passes.tracks import TRACKS
from metric_impl.passes.tracks.evidence import SIDE, measure_tracks
from metric_impl.passes.tracks.metrics import average_jaccard
from metric_impl.verify.selftest.check import Check
from metric_impl.weights.checkpoints import failed_check, locate, record_check

PAN = np.array([3, -2])
"""Pixels a frame, along x and y."""
TRAINED_FPS = (10, 60)


def panning_clip(frames: int, side: int = SIDE) -> NDArray[np.uint8]:
    """A texture with detail at every scale, moving by `PAN`."""
    random, size = np.random.default_rng(0), (side + 2 * frames * int(np.abs(PAN).max()),) * 2
    octaves = (random.random((cells, cells, 3), np.float32) for cells in (6, 12, 24, 48, 96))
    texture = np.sum([cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC) for noise in octaves], axis=0)
    scenery = np.clip(128 + 80 * (texture - 2.5), 0, 255).astype(np.uint8)
    corners = (size[0] - side) // 2 - np.arange(frames)[:, None] * PAN
    return np.stack([scenery[y : y + side, x : x + side] for x, y in corners])


def pan_gives_its_flow(network: FlowNetwork) -> Check:
    (flow,) = network.flows(upload(panning_clip(2), network.device).permute(0, 3, 1, 2).float())
    errors = np.linalg.norm(flow.permute(1, 2, 0).cpu().numpy() - PAN, axis=-1)
    return Check("a known pan", "median error of the flow (px)", float(np.median(errors)), 0.5)


def shift_gives_its_tracks(network: TrackNetwork) -> Check:
    frames = panning_clip(8)
    queries_tyx = np.random.default_rng(0).integers((0, 48, 48), (1, SIDE - 48, SIDE - 48), (32, 3), np.int32)
    positions, _ = network.track(frames, queries_tyx)
    expected = queries_tyx[:, None, :0:-1] + np.arange(len(frames))[:, None] * PAN
    errors = np.linalg.norm(positions - expected, axis=-1)[:, 1:]
    return Check("a known shift", "median error of the tracks (px)", float(np.median(errors)), 1.0)


def smooth_beats_shuffled(network: TrackNetwork) -> Check:
    frames = panning_clip(16)
    parameters = TRACKS.parameters.model_copy(update={"support_count": 256, "target_count": 64})
    smooth, shuffled = (
        average_jaccard(measure_tracks(video_of(clip, None), "pan", parameters, network).facts).raw
        for clip in (frames, np.random.default_rng(0).permutation(frames))
    )
    return Check(
        "a shuffled pan", "TRAJAN, over the smooth one's", shuffled / smooth if smooth else math.inf, 0.95
    )


def rate_is_in_the_trained_range(network: PhyFpsNetwork) -> Check:
    (log_fps,) = network.log_fps([panning_clip(PHYFPS.parameters.clip_length, PHYFPS.parameters.resolution)])
    low, high = np.log(TRAINED_FPS)
    # A regressor can overshoot the ends of its range a little.
    error = abs(log_fps - float(np.clip(log_fps, low, high)))
    return Check("a pan", "log FPS outside {} to {} FPS".format(*TRAINED_FPS), error, 0.2)


class Probe(NamedTuple):
    stage: Stage[Any]
    run: Callable[[Any], Check]
    relies_on: str | None = None
    """A checkpoint that must work for a failure to be this one's."""


PROBES = {
    "sea_raft": Probe(FLOW, pan_gives_its_flow),
    "bootstapir": Probe(TRACKS, shift_gives_its_tracks),
    "track_autoencoder": Probe(TRACKS, smooth_beats_shuffled, relies_on="bootstapir"),
    "chronometer": Probe(PHYFPS, rate_is_in_the_trained_range),
}


def check_weights(name: str, device: str) -> Check | None:
    """Checks the checkpoint's file and records the verdict. None if there is no check that can run."""
    if not (probe := PROBES.get(name)):
        return None
    assert probe.stage.network is not None
    needed = probe.stage.network.checkpoints(probe.stage.parameters)
    files = {each: file for each in needed if (file := locate(each))}
    if len(files) < len(needed):
        return None
    if probe.relies_on and failed_check(probe.relies_on, files[probe.relies_on].sha256):
        return None
    paths: dict[str, Path] = {each: file.path for each, file in files.items()}
    check = probe.run(build_network(probe.stage, probe.stage.parameters, paths, device))
    failure = (
        f"On {check.case}, {check.quantity} is {check.error:.3g} and may be {check.tolerance:g} at most."
    )
    record_check(name, files[name].sha256, None if check.passed else failure)
    return check

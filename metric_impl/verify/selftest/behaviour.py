"""Checks that checkpoints do their job on clips whose motion is known.

Recorded outputs prove our equations on generated weights. Only this shows a real file that loads wrongly.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.devices import resolve_device
from metric_impl.errors import CannotRun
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
from metric_impl.weights.checkpoints import locate, record_check, was_checked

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


def pan_is_reconstructed(network: TrackNetwork) -> Check:
    parameters = TRACKS.parameters.model_copy(update={"support_count": 256, "target_count": 64})
    facts = measure_tracks(video_of(panning_clip(16), None), "pan", parameters, network).facts
    return Check("a pan", "1 − TRAJAN", 1 - average_jaccard(facts).raw, 0.5, binding=False)


def rate_is_in_the_trained_range(network: PhyFpsNetwork) -> Check:
    (log_fps,) = network.log_fps([panning_clip(PHYFPS.parameters.clip_length, PHYFPS.parameters.resolution)])
    low, high = np.log(TRAINED_FPS)
    # A regressor can overshoot the ends of its range a little.
    error = abs(log_fps - float(np.clip(log_fps, low, high)))
    return Check("a pan", "log FPS outside {} to {} FPS".format(*TRAINED_FPS), error, 0.2, binding=False)


class Probe(NamedTuple):
    stage: Stage[Any]
    run: Callable[[Any], Check]

    @property
    def needs(self) -> Collection[str]:
        assert self.stage.network is not None
        return self.stage.network.checkpoints(self.stage.parameters)


PROBES = {
    "sea_raft": Probe(FLOW, pan_gives_its_flow),
    "bootstapir": Probe(TRACKS, shift_gives_its_tracks),
    "track_autoencoder": Probe(TRACKS, pan_is_reconstructed),
    "chronometer": Probe(PHYFPS, rate_is_in_the_trained_range),
}


def check_weights(name: str, device: str) -> Check | None:
    """Checks the checkpoint's file and records the verdict. None if its network lacks a file."""
    probe = PROBES[name]
    files = {each: file for each in probe.needs if (file := locate(each))}
    if len(files) < len(probe.needs):
        return None
    # Written first, so that it stands if the device fails or the process is killed.
    if not was_checked(name, digest := files[name].sha256):
        record_check(name, digest, "The check did not finish.")
    paths = {each: file.path for each, file in files.items()}
    try:
        check = probe.run(build_network(probe.stage, probe.stage.parameters, paths, resolve_device(device)))
    except (RuntimeError, MemoryError) as error:
        raise CannotRun(
            f"The check of {name} did not finish: {error}\nTry again, or with --device cpu."
        ) from error
    record_check(name, digest, str(check) if check.binding and not check.passed else None)
    return check

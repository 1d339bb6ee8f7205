"""BootsTAPIR and the track autoencoder against tapnet's outputs on the same generated weights."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from metric_impl.inputs.video import open_video
from metric_impl.kernels.jax_runtime import claim_device
from metric_impl.networks.interfaces import Floats
from metric_impl.networks.trajan import Trajan
from metric_impl.passes.tracks.evidence import SIDE, read_frames
from metric_impl.passes.tracks.records import TrackParameters
from metric_impl.verify.selftest.check import RECORDED, TRACK_POSITIONS, Check, largest_error
from metric_impl.weights.tensors import generate

FOLDER = RECORDED / "trajan"
PARAMETERS = TrackParameters(precision="float32", support_count=12, target_count=12, max_frames=150, seed=17)
# The first eight queries lie at powers of two, so their embedding is exact on any device.
# For the others it magnifies rounding. Each group: its rows, and the tolerances of positions and logits.
QUERY_GROUPS = {"exact queries": (slice(0, 8), 2e-6, 2e-4), "generic queries": (slice(8, 12), 1e-4, 1e-2)}


def checks(device: str) -> Iterator[Check]:
    network = Trajan(generate("bootstapir"), generate("track_autoencoder"), PARAMETERS, device)
    for check in chain(
        tracker_checks(network), autoencoder_checks(network, FOLDER / "autoencoder_short.npz")
    ):
        # JAX may have fallen back to the CPU, and a pass there says nothing about the GPU.
        yield replace(check, case=f"{check.case} on {network.device}")


def reduced_checks(device: str) -> Iterator[Check]:
    if claim_device(device)[1] != "cpu":
        parameters = PARAMETERS.model_copy(update={"precision": "reference"})
        yield from compare_reduced(
            Trajan(generate("bootstapir"), generate("track_autoencoder"), parameters, device)
        )


def compare_reduced(network: Trajan) -> Iterator[Check]:
    recorded = np.load(FOLDER / "tapir.npz")
    final = recorded["states"][-1]
    frames = read_frames(open_video(FOLDER / "tapir.mkv"), final.shape[1])
    positions, _ = network.track(frames, recorded["queries_tyx"].astype(np.int32))
    # Rounding can flip the arg-max that a point starts from, so a few may be far off.
    error = np.quantile(np.abs(positions - final[..., :2]).max(axis=-1), 0.9)
    yield Check("tapir", "nine in ten positions (px)", float(error), TRACK_POSITIONS.reduced)
    recorded, case = np.load(FOLDER / "autoencoder_short.npz"), "autoencoder_short"
    latents = network.encode(recorded["support_tracks"], recorded["support_visible"])
    yield Check(case, "latents", largest_error(latents, recorded["latents"]), 0.05)
    positions = network.decode(recorded["latents"], recorded["queries_txy"])[..., :2]
    yield Check(case, "positions", largest_error(positions, recorded["output"][..., :2]), 1 / SIDE)


def sampled_features(fine: Floats, middle: Floats) -> dict[str, Floats]:
    return {"hires": fine[::4, ::7, ::7, ::8], "lowres": middle[::4, ::3, ::3, ::16]}


def tracker_checks(network: Trajan) -> Iterator[Check]:
    recorded = dict(np.load(FOLDER / "tapir.npz"))
    final = recorded["states"][-1]
    frame_count = final.shape[1]
    pyramid = network.features(read_frames(open_video(FOLDER / "tapir.mkv"), frame_count))
    features = sampled_features(*(np.asarray(level)[:frame_count] for level in pyramid[:2]))
    estimates = network.follow(pyramid, frame_count, recorded["queries_tyx"].astype(np.int32))
    for quantity, ours, theirs, tolerance in (
        ("fine features", features["hires"], recorded["hires"], 5e-6),
        ("deep features", features["lowres"], recorded["lowres"], 5e-6),
        ("positions (px)", estimates[..., :2], final[..., :2], TRACK_POSITIONS.float32),
        ("logits", estimates[..., 2:], final[..., 2:], 2e-4),
    ):
        yield Check("tapir", quantity, largest_error(ours, theirs), tolerance)


def autoencoder_checks(network: Trajan, recording: Path) -> Iterator[Check]:
    case, recorded = recording.stem, dict(np.load(recording))
    latents = network.encode(recorded["support_tracks"], recorded["support_visible"])
    yield Check(case, "latents", largest_error(latents, recorded["latents"]), 5e-5)
    # Quantising is discontinuous, so the decoder starts from the recorded latents.
    outputs = network.decode(recorded["latents"], recorded["queries_txy"])
    for group, (rows, position_tolerance, logit_tolerance) in QUERY_GROUPS.items():
        ours, theirs = outputs[rows], recorded["output"][rows]
        yield Check(
            case, f"positions, {group}", largest_error(ours[..., :2], theirs[..., :2]), position_tolerance
        )
        yield Check(case, f"logits, {group}", largest_error(ours[..., 2:], theirs[..., 2:]), logit_tolerance)

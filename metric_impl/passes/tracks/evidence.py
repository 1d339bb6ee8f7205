"""Tracks points through a video and counts how many the autoencoder reconstructs."""

import hashlib
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.errors import Failed
from metric_impl.evidence import Evidence
from metric_impl.inputs.video import Video
from metric_impl.networks.interfaces import Floats, Mask, TrackNetwork
from metric_impl.networks.track_visibility import neither_is_likely
from metric_impl.passes.tracks.records import PointCounts, TrackFacts, TrackParameters

SIDE = 256
THRESHOLDS = (1, 2, 4, 8, 16)
PICTURED_TARGETS = 64


def measure_tracks(
    video: Video, sample_id: str, parameters: TrackParameters, network: TrackNetwork
) -> Evidence[TrackFacts]:
    frames = read_frames(video, parameters.max_frames)
    # The order of the draws is part of the protocol: queries, split, then the targets' query frames.
    seed = sample_seed(parameters.seed, sample_id)
    random = np.random.default_rng(seed)
    count = parameters.support_count + parameters.target_count
    queries_tyx = np.stack([random.integers(0, end, count) for end in (len(frames), SIDE, SIDE)], axis=1)
    targets, support = np.split(random.permutation(count), [parameters.target_count])

    pixels, visible = network.track(frames, queries_tyx.astype(np.int32))
    require_finite("tracker", pixels)
    tracks = unit_coordinates(pixels)

    query_frames = draw_visible_frames(random, visible[targets])
    queries_txy = np.column_stack([query_frames, tracks[targets, query_frames]]).astype(np.float32)
    reconstructed, logits = network.reconstruct(tracks[support], visible[support], queries_txy)
    require_finite("track autoencoder", reconstructed, logits)

    tracks, visible, predicted_visible = tracks[targets], visible[targets], decoded_visibility(logits)
    return Evidence(
        facts={
            "seed": str(seed),
            "frames_used": len(frames),
            "support_count": parameters.support_count,
            "target_count": parameters.target_count,
            **count_points(tracks, visible, reconstructed, predicted_visible),
        },
        arrays={
            "tracks": tracks[:PICTURED_TARGETS].astype(np.float16),
            "reconstructed": reconstructed[:PICTURED_TARGETS].astype(np.float16),
            "visible": visible[:PICTURED_TARGETS],
            "predicted_visible": predicted_visible[:PICTURED_TARGETS],
        },
    )


def read_frames(video: Video, limit: int) -> NDArray[np.uint8]:
    frames = [
        cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for frame in islice(video.frames(), limit)
    ]
    if len(frames) < 2:
        raise Failed(
            "too_few_frames",
            f"TRAJAN needs at least 2 frames and {video.path.name} has {len(frames)}. Supply a longer video.",
        )
    return np.asarray(frames, np.uint8)


def sample_seed(base_seed: int, sample_id: str) -> int:
    # An id taken from a file name can hold bytes that are not UTF-8.
    text = f"{base_seed}:{sample_id}".encode(errors="surrogateescape")
    return int.from_bytes(hashlib.sha256(text).digest()[:8], "little")


def unit_coordinates(pixels: Floats) -> Floats:
    return np.asarray((pixels + 0.5) / SIDE, np.float32)


def draw_visible_frames(random: np.random.Generator, visible: Mask) -> NDArray[np.intp]:
    """For each track, one of the frames in which it is visible; frame 0 if there is none."""
    ranks = random.integers(0, np.maximum(visible.sum(axis=1), 1))
    return np.asarray((visible.cumsum(axis=1) > ranks[:, None]).argmax(axis=1))


def decoded_visibility(logits: Floats) -> Mask:
    """The decoder's logits mean "visible" and "certain", so the tracker's rule is negated."""
    return ~neither_is_likely(logits)


def count_points(
    tracks: Floats, visible: Mask, reconstructed: Floats, predicted_visible: Mask
) -> PointCounts:
    """Pools the targets' points in every frame but the first."""
    visible, predicted_visible = visible[:, 1:], predicted_visible[:, 1:]
    squared_distances = np.square(SIDE * reconstructed[:, 1:] - SIDE * tracks[:, 1:]).sum(axis=-1)
    candidates = squared_distances[visible & predicted_visible]
    return {
        "scored_points": visible.size,
        "visible_points": int(visible.sum()),
        "predicted_visible_points": int(predicted_visible.sum()),
        "agreeing_points": int((visible == predicted_visible).sum()),
        "true_positives": {str(pixels): int((candidates < pixels**2).sum()) for pixels in THRESHOLDS},
    }


def require_finite(source: str, *arrays: Floats) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise Failed(
            "non_finite_tracks",
            f"The {source} gave values that are not finite. "
            "Check the checkpoints with `worldatlas weights` and the device with `worldatlas selftest`.",
        )

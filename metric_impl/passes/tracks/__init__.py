"""Point tracks against their reconstruction, for `trajan`."""

from collections.abc import Mapping
from pathlib import Path

from metric_impl.devices import release_gpu_cache
from metric_impl.evidence import VideoFormat
from metric_impl.networks.interfaces import TrackNetwork
from metric_impl.passes.base import Attempt, Clip, Input, Network, Pass, Stage
from metric_impl.passes.tracks.metrics import METRICS
from metric_impl.passes.tracks.records import TrackFacts, TrackParameters

__all__ = ["METRICS", "PASSES"]

CHECKPOINTS = ("bootstapir", "track_autoencoder")


def build(parameters: TrackParameters, files: Mapping[str, Path], device: str) -> TrackNetwork:
    from metric_impl.networks.trajan import Trajan
    from metric_impl.weights.containers import read_tensors

    tapir, autoencoder = (read_tensors(name, files[name]) for name in CHECKPOINTS)
    return Trajan(tapir, autoencoder, parameters, device)


def cost(tracks: TrackParameters, video: VideoFormat) -> float:
    queries = tracks.support_count + tracks.target_count
    return min(video["frames"], tracks.max_frames) * (0.15 + 6e-4 * queries) + 4e-3 * queries


TRACKS = Stage(
    "tracks",
    "BootsTAPIR point tracks against their TRAJAN reconstruction.",
    TrackFacts,
    TrackParameters(support_count=2048, target_count=2048, max_frames=150, seed=17),
    reads=[Input.SAMPLE_ID],
    network=Network(build, lambda _: CHECKPOINTS, "metric_impl.verify.reference.tracks:ReferenceTracks"),
    cost=cost,
)


def run(clip: Clip) -> Attempt:
    from metric_impl.passes.tracks.evidence import measure_tracks

    network = clip.network(TRACKS.name)
    release_gpu_cache(network.device)
    return {TRACKS.name: measure_tracks(clip.video, str(clip.sample_id), clip.parameters(TRACKS), network)}


PASSES = (Pass("tracks", (TRACKS,), run),)

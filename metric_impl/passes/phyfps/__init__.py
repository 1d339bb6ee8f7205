"""The frame rate that each window's motion implies, for the three PhyFPS metrics."""

from collections.abc import Mapping
from pathlib import Path

from metric_impl.evidence import VideoFormat
from metric_impl.networks.interfaces import PhyFpsNetwork
from metric_impl.passes.base import Attempt, Clip, Network, Pass, Stage
from metric_impl.passes.phyfps.metrics import METRICS
from metric_impl.passes.phyfps.records import PhyFpsFacts, PhyFpsParameters

__all__ = ["METRICS", "PASSES"]


def build(parameters: PhyFpsParameters, files: Mapping[str, Path], device: str) -> PhyFpsNetwork:
    from metric_impl.networks.chronometer import Chronometer
    from metric_impl.weights.containers import read_tensors

    return Chronometer(read_tensors("chronometer", files["chronometer"]), parameters, device)


def cost(phyfps: PhyFpsParameters, video: VideoFormat) -> float:
    spare = video["frames"] - phyfps.clip_length
    windows = phyfps.short_clip_windows if spare < 0 else spare // phyfps.stride + 1
    return windows * 16 * (phyfps.resolution / 216) ** 2


PHYFPS = Stage(
    "phyfps",
    "Visual Chronometer's physical frame rate for each window.",
    PhyFpsFacts,
    PhyFpsParameters(resolution=216, clip_length=30, stride=4, short_clip_windows=5),
    network=Network(build, lambda _: ["chronometer"], "metric_impl.verify.reference.phyfps:ReferencePhyFps"),
    cost=cost,
)


def run(clip: Clip) -> Attempt:
    from metric_impl.passes.phyfps.evidence import measure_phyfps

    return {PHYFPS.name: measure_phyfps(clip.video, clip.parameters(PHYFPS), clip.network(PHYFPS.name))}


PASSES = (Pass("phyfps", (PHYFPS,), run),)

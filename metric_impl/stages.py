"""The evidence stages, and what decides each one's result."""

from collections.abc import Iterable
from dataclasses import dataclass

from metric_impl.metrics import METRICS
from metric_impl.parameters import Parameters
from metric_impl.protocol import Protocol


@dataclass(frozen=True)
class Stage:
    description: str
    video_pass: str
    """Stages of one pass share one decode of the video."""
    network: str
    """The stage whose network and parameters it runs."""
    needs: tuple[str, ...] = ()
    reads_masks: bool = False
    reads_sample_id: bool = False
    version: int = 1
    """Raise it when a change in code moves the stage's results beyond their tolerances."""


STAGES = {
    "masks": Stage(
        "The case's masks, aligned to the first frame and propagated by SAM 2.1. One record per video.",
        video_pass="motion",
        network="masks",
        reads_masks=True,
    ),
    "flow": Stage(
        "The median optical flow of each pair of frames. One record per video.",
        video_pass="motion",
        network="flow",
    ),
    "contrast": Stage(
        "The fastest flow inside and outside the dilated mask, for each pair. One record per video.",
        video_pass="motion",
        network="flow",
        needs=("masks",),
        reads_masks=True,
    ),
    "tracks": Stage(
        "BootsTAPIR point tracks against their TRAJAN reconstruction. One record per video.",
        video_pass="tracks",
        network="tracks",
        reads_sample_id=True,
    ),
    "phyfps": Stage(
        "Visual Chronometer's physical frame rate for each window. One record per video.",
        video_pass="phyfps",
        network="phyfps",
    ),
}


def stages_of(metrics: Iterable[str]) -> list[str]:
    """The stages behind some metrics, upstream ones first."""
    direct = {METRICS[metric].stage for metric in metrics}
    needed = direct.union(*(STAGES[stage].needs for stage in direct))
    return [stage for stage in STAGES if stage in needed]


def passes_of(stages: Iterable[str]) -> dict[str, list[str]]:
    passes: dict[str, list[str]] = {}
    for stage in stages:
        passes.setdefault(STAGES[stage].video_pass, []).append(stage)
    return passes


def networks_behind(stage: str) -> list[str]:
    return [STAGES[name].network for name in (*STAGES[stage].needs, stage)]


def parameters_of(protocol: Protocol, stage: str) -> Parameters:
    parameters: Parameters = getattr(protocol, stage)
    return parameters


def network_checkpoints(protocol: Protocol, network: str) -> list[str]:
    return {
        "flow": [] if protocol.flow.network == "dis" else ["sea_raft"],
        "masks": [str(protocol.masks.network)],
        "tracks": ["bootstapir", "track_autoencoder"],
        "phyfps": ["chronometer"],
    }[network]


def checkpoints_of(protocol: Protocol, stages: Iterable[str] | None = None) -> list[str]:
    """The checkpoints behind some stages; by default, behind all the protocol's metrics."""
    stages = stages_of(protocol.metrics) if stages is None else stages
    networks = dict.fromkeys(network for stage in stages for network in networks_behind(stage))
    return [name for network in networks for name in network_checkpoints(protocol, network)]

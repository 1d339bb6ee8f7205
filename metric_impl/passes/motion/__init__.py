"""Masks, optical flow and their contrast, for `motion_accuracy` and `motion_magnitude`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metric_impl.evidence import VideoFormat
from metric_impl.networks.interfaces import FlowNetwork, MaskTracker
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.passes.base import Attempt, Clip, Input, Network, Pass, Stage, pixels
from metric_impl.passes.motion.metrics import METRICS
from metric_impl.passes.motion.records import (
    ContrastFacts,
    ContrastParameters,
    FlowFacts,
    FlowParameters,
    MaskFacts,
)

__all__ = ["METRICS", "PASSES"]


def build_tracker(parameters: MaskParameters, files: Mapping[str, Path], device: str) -> MaskTracker:
    from metric_impl.networks.sam2 import Sam2Tracker

    return Sam2Tracker(files[parameters.network], parameters, device)


def build_flow(parameters: FlowParameters, files: Mapping[str, Path], device: str) -> FlowNetwork:
    from metric_impl.networks.dis import DisFlow
    from metric_impl.weights.containers import read_tensors

    if parameters.network == "dis":
        return DisFlow()
    from metric_impl.networks.sea_raft import SeaRaft

    return SeaRaft(read_tensors("sea_raft", files["sea_raft"]), parameters, device)


def masks_cost(masks: MaskParameters, video: VideoFormat) -> float:
    """For one instance. The encoder grows with the image's area, and memory attention with its square."""
    area = (masks.image_size / 1024) ** 2
    frame = (1.25 if masks.network == "sam2_base_plus" else 0.7) * area + 0.35 * area**2
    return video["frames"] * frame * (1.7 if masks.precision == "float32" else 1) + 6e-9 * pixels(video)


def flow_cost(flow: FlowParameters, video: VideoFormat) -> float:
    """Above the cap, each metric runs the network on a smaller picture of its own."""
    cap = flow.max_side / max(video["width"], video["height"])
    seen = 1 if cap >= 1 else 2 * cap**2
    return pixels(video) * (1e-8 + seen * (3.2e-8 if flow.network == "dis" else 4.6e-7))


MASKS = Stage(
    "masks",
    "The case's masks, aligned to the first frame and propagated by SAM 2.1.",
    MaskFacts,
    MaskParameters(network="sam2_base_plus", image_size=1024),
    reads=[Input.MASKS],
    network=Network(
        build_tracker, lambda masks: [masks.network], "metric_impl.verify.reference.masks:ReferenceMasks"
    ),
    cost=masks_cost,
)
FLOW = Stage(
    "flow",
    "The median optical flow of each pair of frames.",
    FlowFacts,
    FlowParameters(network="sea_raft", max_side=1920),
    network=Network(
        build_flow,
        lambda flow: [] if flow.network == "dis" else [flow.network],
        "metric_impl.verify.reference.flow:ReferenceFlow",
    ),
    cost=flow_cost,
)
CONTRAST = Stage(
    "contrast",
    "The fastest flow inside and outside the dilated mask, for each pair.",
    ContrastFacts,
    ContrastParameters(dilation=21),
    reads=[Input.MASKS],
    needs=(MASKS.name,),
    rides_on=FLOW.name,
)


def run(clip: Clip) -> Attempt:
    from metric_impl.inputs.masks import load_prompts
    from metric_impl.passes.motion.evidence import measure_motion

    results: dict[str, Any] = {}
    prompts = tracker = None
    if MASKS.name in clip.wanted:
        assert clip.masks is not None
        try:
            prompts = load_prompts(clip.masks, clip.video, lambda: clip.network(MASKS.name))
            tracker = clip.network(MASKS.name)
        except Exception as error:  # Bad masks must not cost the video its motion_magnitude.
            results = {stage: error for stage in clip.wanted if stage != FLOW.name}
    if wanted := [stage for stage in clip.wanted if stage not in results]:
        results |= measure_motion(
            clip.video,
            wanted=wanted,
            flow=clip.parameters(FLOW),
            contrast=clip.parameters(CONTRAST),
            flow_network=clip.network(FLOW.name) if wanted != [MASKS.name] else None,
            tracker=tracker,
            prompts=prompts,
            stored_masks=clip.stored.get(MASKS.name),
        )
    return results


PASSES = (Pass("motion", (MASKS, FLOW, CONTRAST), run),)

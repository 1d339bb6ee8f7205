"""Each network's way from file to score, whole or on a slice. Both engines run the same trial."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from metric_impl.errors import CannotRun, Status
from metric_impl.evidence import Evidence
from metric_impl.inputs.masks import load_prompts
from metric_impl.inputs.video import Video, open_video
from metric_impl.measuring import raw_score
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.passes.motion import CONTRAST, FLOW
from metric_impl.passes.phyfps import PHYFPS
from metric_impl.protocol import Protocol
from metric_impl.registry import load_registry
from metric_impl.verify.bench.clips import Footage
from metric_impl.verify.bench.slices import Slice

Extent = Literal["warm-up", "slice", "whole"]

# Pairs. The first 16 bear the first frame's cost; so many are whole batches on a CPU.
FLOW_PAIRS, FLOW_UNSETTLED = {"warm-up": 4, "slice": 32, "whole": None}, 16
# Frames. The memory bank is full from frame 7, and frames are resized up to 8 at a time.
MASK_FRAMES, MASKS_UNSETTLED = {"warm-up": 2, "slice": 10, "whole": None}, 8
WARM_UP_WINDOW_FRAMES = 6


@dataclass(frozen=True)
class Trial:
    results: dict[str, Any]
    """What the engines are compared on: by quantity, one value for each pair, mask, track or window."""
    adjustment: float = 0.0
    """Turns the seconds that the trial took into those of the whole clip."""
    slice: str | None = None
    """What was computed, if not everything."""


def flow(network: Any, clip: Footage, protocol: Protocol, extent: Extent) -> Trial:
    video = open_video(clip.path)
    parts: list[Slice[Any, Any]] = []

    def flows(images: Iterable[Any]) -> Iterator[Any]:
        parts.append(Slice(FLOW_PAIRS[extent], FLOW_UNSETTLED))
        return parts[-1].stream(network.flows, images, extra=1)

    sliced = SimpleNamespace(flows=flows, device=network.device, min_side=network.min_side)
    facts: dict[str, Any] = {}
    # Upstream runs the network once for each metric.
    for wanted in (
        (["flow"], ["contrast"]) if protocol.of(FLOW).engine == "reference" else (["flow", "contrast"],)
    ):
        facts |= _motion(video, protocol, wanted, flow_network=sliced, stored_masks=clip.still_masks)
    maxima = [value for value in facts["foreground_max"] + facts["background_max"] if value is not None]
    results = {"pair medians (px)": facts["pair_medians"], "maxima (px)": maxima}
    return Trial(results, sum(part.saved_seconds() for part in parts), parts[0].describe("pairs"))


def masks(network: Any, clip: Footage, protocol: Protocol, extent: Extent) -> Trial:
    video = open_video(clip.path)
    part: Slice[Frame, Mask] = Slice(MASK_FRAMES[extent], MASKS_UNSETTLED)
    packed: list[Any] = []

    def follow(frames: Iterable[Frame], frame_count: int, prompts: Sequence[Mask]) -> Iterator[Mask]:
        def recorded(first: Iterable[Frame]) -> Iterator[Mask]:
            for instances in network.follow(first, frame_count, prompts):
                packed.extend(np.packbits(mask) for mask in instances)
                yield instances

        return part.stream(recorded, frames)

    tracker = SimpleNamespace(follow=follow, device=network.device)
    _motion(video, protocol, ["masks"], tracker=tracker, prompts=load_prompts(clip.masks, video))
    return Trial({"1 − IoU": packed}, part.saved_seconds(), part.describe("frames"))


def phyfps(network: Any, clip: Footage, protocol: Protocol, extent: Extent) -> Trial:
    from metric_impl.passes.phyfps.evidence import measure_phyfps

    video = open_video(clip.path)
    part: Slice[Any, float] = Slice(None if extent == "whole" else 1)
    length = WARM_UP_WINDOW_FRAMES if extent == "warm-up" else None
    sliced: Any = SimpleNamespace(
        log_fps=lambda windows: part.stream(network.log_fps, (window[:length] for window in windows)),
        device=network.device,
    )
    evidence = measure_phyfps(video, protocol.of(PHYFPS), sliced)
    score(video, "phyfps", evidence)
    return Trial(
        {"log FPS": evidence.facts["window_log_fps"]}, part.saved_seconds(), part.describe("windows")
    )


def score(video: Video, stage: str, evidence: Evidence[Any]) -> Mapping[str, float | None]:
    """The raw value of each metric that reads the stage."""
    evidence.facts.update(video=video.format, device=None)
    scores = {
        name: raw_score(metric, evidence)
        for name, metric in load_registry().metrics.items()
        if metric.stage == stage
    }
    for name, found in scores.items():
        if found.status is Status.FAILED:
            raise CannotRun(f"{name} failed on this clip: {found.message}")
    return {name: found.raw for name, found in scores.items()}


def _motion(video: Video, protocol: Protocol, wanted: list[str], **given: Any) -> dict[str, Any]:
    from metric_impl.passes.motion.evidence import measure_motion

    inputs: dict[str, Any] = dict.fromkeys(("flow_network", "tracker", "prompts", "stored_masks")) | given
    outcomes = measure_motion(
        video, wanted=wanted, flow=protocol.of(FLOW), contrast=protocol.of(CONTRAST), **inputs
    )
    facts: dict[str, Any] = {}
    for stage, outcome in outcomes.items():
        if isinstance(outcome, Exception):
            raise outcome
        score(video, stage, outcome)
        facts |= outcome.facts
    return facts

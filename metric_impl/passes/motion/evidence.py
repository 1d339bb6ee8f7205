"""The evidence for both motion metrics, from one decode: masks, flow and their contrast."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.errors import Failed
from metric_impl.evidence import Evidence, Facts
from metric_impl.inputs.masks import Prompts
from metric_impl.inputs.read_ahead import read_ahead
from metric_impl.inputs.video import Video
from metric_impl.networks.interfaces import FlowNetwork, Frame, Mask, MaskTracker
from metric_impl.passes.base import Attempt
from metric_impl.passes.motion.flow import (
    Shrink,
    Size,
    View,
    accuracy_view,
    dilate,
    lower_median,
    magnitude_view,
    maxima,
)
from metric_impl.passes.motion.lockstep import Consumer, Lockstep
from metric_impl.passes.motion.pictures import MaskSequence, picture_shape, speeds_to_bytes
from metric_impl.passes.motion.records import (
    ContrastFacts,
    ContrastParameters,
    FlowFacts,
    FlowParameters,
    MaskFacts,
)


def measure_motion(
    video: Video,
    *,
    wanted: Collection[str],
    flow: FlowParameters,
    contrast: ContrastParameters,
    flow_network: FlowNetwork | None,
    tracker: MaskTracker | None,
    prompts: Prompts | None,
    stored_masks: Evidence[MaskFacts] | None,
) -> Attempt:
    """The evidence of each wanted stage ("masks", "flow", "contrast"), or the exception that stopped it.

    A network's failure reaches only the stages that need it; a failure to decode reaches all.
    "contrast" reads `stored_masks` unless "masks" is wanted too.
    """
    if video.frame_count < 2:
        message = f"Motion needs at least 2 frames and this video has {video.frame_count}. Generate it again."
        return dict.fromkeys(wanted, Failed("too_few_frames", message))

    lockstep = Lockstep()
    network = flow_network or tracker
    frames = lockstep.share(read_ahead(video.frames(), network.device if network else "cpu"))
    source = Size(video.width, video.height)

    @cache
    def flows(shrink: Shrink) -> Iterable[Tensor]:
        assert flow_network is not None
        return lockstep.share(shrink.flows(frames, flow_network))

    @cache
    def speeds(view: View) -> Iterable[Tensor]:
        return lockstep.share(map(view.speeds, flows(view.shrink)))

    stages: dict[str, Consumer[Evidence[Facts]]] = {"decode": _decode(frames)}
    masks: Iterable[Mask]
    if "masks" in wanted:
        assert tracker is not None
        assert prompts is not None
        masks = lockstep.share(_propagate(video, frames, tracker, prompts))
        mask_facts = MaskFacts(instances=len(prompts.masks), alignment=prompts.alignment)
        stages["masks"] = _keep_masks(masks, source, mask_facts)
    elif "contrast" in wanted:
        assert stored_masks is not None
        masks, mask_facts = MaskSequence.from_arrays(stored_masks.arrays), stored_masks.facts
    if "flow" in wanted:
        view = magnitude_view(source, flow.max_side)
        stages["flow"] = _medians(speeds(view), source, view.shrink.size)
    if "contrast" in wanted:
        view = accuracy_view(source, flow.max_side)
        stages["contrast"] = _contrast(speeds(view), masks, contrast.dilation, mask_facts)

    results = lockstep.run(stages)
    decoded = results.pop("decode")
    return dict.fromkeys(wanted, decoded) if isinstance(decoded, Exception) else results


def _decode(frames: Iterable[Frame]) -> Consumer[Evidence[Facts]]:
    """Reads to the end whatever the other stages do, since only the end shows that a file is cut short."""
    for _ in frames:
        yield
    return Evidence(Facts())


def _propagate(
    video: Video, frames: Iterable[Frame], tracker: MaskTracker, prompts: Prompts
) -> Iterator[Mask]:
    # A pair uses the mask of its first frame, so the last frame needs none.
    for masks in tracker.follow(islice(frames, video.frame_count - 1), video.frame_count, prompts.masks):
        yield np.asarray(masks.any(axis=0))


def _keep_masks(masks: Iterable[Mask], source: Size, facts: MaskFacts) -> Consumer[Evidence[MaskFacts]]:
    sequence = MaskSequence(source.height, source.width)
    for mask in masks:
        sequence.append(mask)
        yield
    return Evidence(facts, sequence.to_arrays())


def _medians(pairs: Iterable[Tensor], source: Size, evaluation: Size) -> Consumer[Evidence[FlowFacts]]:
    medians, peaks, pictures = [], [], []
    for speeds in pairs:
        medians.append(lower_median(speeds))
        peaks.append(speeds.amax())
        pictures.append(F.adaptive_avg_pool2d(speeds[None], picture_shape(source.height, source.width))[0])
        yield
    _fetch_finite(peaks)
    facts: FlowFacts = {
        "pair_medians": _fetch_finite(medians),
        "source_size": list(source),
        "evaluation_size": list(evaluation),
        "flow_scale": [source.width / evaluation.width, source.height / evaluation.height],
    }
    return Evidence(facts, {"speeds": speeds_to_bytes(torch.stack(pictures).cpu().numpy())})


def _contrast(
    pairs: Iterable[Tensor], masks: Iterable[Mask], dilation: int, mask_facts: MaskFacts
) -> Consumer[Evidence[ContrastFacts]]:
    fractions, peaks = [], []
    for mask, speeds in zip(masks, pairs, strict=True):
        region = dilate(mask, dilation)
        fractions.append(int(np.count_nonzero(region)) / region.size)
        peaks.append(maxima(speeds, region))
        yield
    kept = [
        both if 0 < fraction < 1 else (None, None)
        for both, fraction in zip(_fetch_finite(peaks), fractions, strict=True)
    ]
    facts: ContrastFacts = {
        "foreground_max": [foreground for foreground, _ in kept],
        "background_max": [background for _, background in kept],
        "foreground_fractions": fractions,
        "instances": mask_facts["instances"],
        "alignment": mask_facts["alignment"],
    }
    return Evidence(facts)


def _fetch_finite(values: list[Tensor]) -> list[Any]:
    """Once a clip, since each fetch waits for the device to finish all that it was given."""
    fetched = torch.stack(values).cpu().numpy()
    if not np.isfinite(fetched).all():
        raise Failed(
            "non_finite_flow",
            "The optical flow holds NaN or infinity. Check the weights with `worldatlas selftest`; "
            "on a GPU, try flow.precision=float32.",
        )
    return list(fetched.tolist())

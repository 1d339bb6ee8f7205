"""Motion on a standard size and clock, for `motion_speed` and `subject_salience`."""

import math
from collections.abc import Mapping
from pathlib import Path

from metric_impl.evidence import VideoFormat
from metric_impl.networks.interfaces import MaskTracker
from metric_impl.passes.base import Attempt, Clip, Input, Network, Pass, Stage, pixels
from metric_impl.passes.fair.metrics import METRICS
from metric_impl.passes.fair.records import SalienceFacts, SalienceParameters, SpeedFacts

__all__ = ["METRICS", "PASSES"]


def build(parameters: SalienceParameters, files: Mapping[str, Path], device: str) -> MaskTracker:
    from metric_impl.networks.sam2 import Sam2Tracker

    return Sam2Tracker(files[parameters.network], parameters, device)


def seconds(video: VideoFormat) -> float:
    return video["frames"] / (video["fps"] or 24)


SPEED = Stage(
    "speed",
    "How fast the picture moves, twelve times a second.",
    SpeedFacts,
    reads=[Input.FPS],
    cost=lambda _, video: 4e-9 * pixels(video) + 0.07 * seconds(video),
    version=2,
    light=True,
)
SALIENCE = Stage(
    "salience",
    "How fast the subject and its background move, twelve times a second.",
    SalienceFacts,
    SalienceParameters(network="sam2_tiny", image_size=192, rate=1),
    reads=[Input.FPS, Input.MASKS],
    network=Network(build, lambda salience: [salience.network]),
    cost=lambda sam, video: seconds(video) * 0.3 * sam.rate * math.pow(sam.image_size / 512, 2),
    version=2,
    light=True,
)


def run(clip: Clip) -> Attempt:
    from metric_impl.inputs.masks import load_prompts
    from metric_impl.passes.fair.evidence import Motion
    from metric_impl.passes.fair.standard import StandardClip
    from metric_impl.passes.fair.subject import follow_subject

    standard = StandardClip.of(clip.video, clip.fps)
    motion = Motion(standard)
    if SALIENCE.name not in clip.wanted:
        return {SPEED.name: motion.speed()}
    assert clip.masks is not None
    try:
        prompts = load_prompts(clip.masks, clip.video, lambda: clip.network(SALIENCE.name))
        tracker = clip.network(SALIENCE.name)
        masks = follow_subject(standard, motion.stream, prompts.masks, tracker, clip.parameters(SALIENCE))
    except Exception as error:  # Bad masks must not cost the video its motion_speed.
        return {SPEED.name: motion.speed(), SALIENCE.name: error}
    return {SPEED.name: motion.speed(), SALIENCE.name: motion.salience(masks, prompts)}


PASSES = (Pass("fair", (SPEED, SALIENCE), run),)

"""A plug-in with a whole pass and a metric: how much the light flickers from frame to frame.

Name it in worldatlas.toml, above [overrides]:  plugins = ["flicker.py"]
"""

from statistics import fmean

import cv2
import numpy as np

from metric_impl import Calibration, Clip, Evidence, Facts, Measurement, Metric, Parameters, Pass, Stage
from metric_impl.errors import NotApplicable


class BrightnessParameters(Parameters):
    grid: int = 4
    """The picture is split into grid × grid blocks."""


class BrightnessFacts(Facts):
    jumps: list[float]
    frames: list[int]


BRIGHTNESS = Stage(
    "brightness",
    "How far each frame's brightness lies from the middle of its neighbours'.",
    facts=BrightnessFacts,
    parameters=BrightnessParameters(),
)


def run(clip: Clip) -> dict[str, Evidence[BrightnessFacts]]:
    if clip.video.frame_count < 3:
        raise NotApplicable("too_few_frames", "Flicker needs three frames. Use a longer clip.")
    grid = (clip.parameters(BRIGHTNESS).grid,) * 2
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32) for frame in clip.video.frames())
    blocks = np.array([cv2.resize(grey, grid, interpolation=cv2.INTER_AREA) for grey in greys])
    # The second difference: a steady fade, or steady motion, is not flicker.
    jumps = np.abs(np.diff(blocks, 2, axis=0)).mean(axis=(1, 2)) / 2
    return {BRIGHTNESS.name: Evidence({"jumps": jumps.tolist(), "frames": list(range(1, len(blocks) - 1))})}


def measure(facts: BrightnessFacts) -> Measurement:
    return Measurement(fmean(facts["jumps"]), {"jumps": facts["jumps"], "frames": facts["frames"]})


PASSES = [Pass("brightness", (BRIGHTNESS,), run)]
METRICS = [
    Metric(
        name="flicker",
        title="Flicker",
        stage=BRIGHTNESS.name,
        measure=measure,
        unit="grey levels",
        summary="How much the light jumps between frames. A frozen video has none, so read it beside motion.",
        dimension="steadiness",
        calibration=Calibration(anchors=[0.0, 20.0], scores=[1.0, 0.0]),
        series=("jumps",),
        series_frames="frames",
    )
]

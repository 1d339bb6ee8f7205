"""The clip that is timed: the user's, or discs that move over a panning texture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from metric_impl.evidence import Evidence
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.masks import load_prompts
from metric_impl.inputs.video import open_video
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.passes.motion.pictures import MaskSequence

FPS = 16
PAN_PIXELS = 2
# The generated TRAJAN weights score above zero only on a bright disc at about this place.
FIRST_CENTRE, FIRST_COLOUR = 0.44 + 0.56j, (0, 255, 0)
OTHER_COLOUR = (60, 50, 130)


@dataclass(frozen=True)
class Footage:
    path: Path
    masks: MaskSource
    still_masks: Evidence
    """The prompts on every frame. They let flow be timed, and compared, apart from SAM."""
    facts: dict[str, int]
    """`width`, `height`, `frames` and `instances`."""


def open_clip(path: Path, masks: Sequence[Path], instances: int, scratch: Path) -> Footage:
    """Without `masks`, draws `instances` discs: the cost does not depend on what they cover."""
    video = open_video(path)
    if not masks:
        masks = [scratch / f"mask_{index}.png" for index in range(instances)]
        for index, file in enumerate(masks):
            Image.fromarray(_disc(video.width, video.height, index, 0)).convert("L").save(file)
    source = MaskSource(files=tuple(masks), verify=False)
    prompts = load_prompts(source, video)
    still, union = MaskSequence(video.height, video.width), np.any(prompts.masks, axis=0)
    for _ in range(video.frame_count - 1):
        still.append(union)
    facts = {"instances": len(prompts.masks), "alignment": prompts.alignment}
    sizes = {"width": video.width, "height": video.height, "frames": video.frame_count}
    return Footage(
        path, source, Evidence(facts, still.to_arrays()), {**sizes, "instances": len(prompts.masks)}
    )


def draw_video(folder: Path, width: int, height: int, frames: int, instances: int) -> Path:
    noise = np.random.default_rng(0).integers(100, 150, (height // 16, width // 16, 3), np.uint8)
    texture = np.asarray(cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)

    def draw() -> Iterator[Frame]:
        for time in range(frames):
            frame = np.roll(texture, PAN_PIXELS * time, axis=1)
            for index in range(instances):
                frame[_disc(width, height, index, time)] = OTHER_COLOUR if index else FIRST_COLOUR
            yield frame

    path = folder / "synthetic.mp4"
    write_h264(path, draw(), FPS)
    return path


def _disc(width: int, height: int, index: int, time: int) -> Mask:
    """In unit coordinates. The first disc wobbles, and the others circle it."""
    centre = FIRST_CENTRE + (
        0.3 * np.exp(0.8j * index + 0.03j * time) if index else 0.02 * np.exp(0.3j * time)
    )
    y, x = np.ogrid[:height, :width]
    return np.asarray(np.hypot(x / width - centre.real, y / height - centre.imag) < 0.07)

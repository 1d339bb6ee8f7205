"""Where the subject is at the start of each step."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.flags import is_blank
from metric_impl.networks.interfaces import Frame, Mask, MaskTracker
from metric_impl.passes.fair.records import SalienceParameters
from metric_impl.passes.fair.standard import TICK, StandardClip, resized
from metric_impl.passes.fair.steps import CELL, Step


def follow_subject(
    clip: StandardClip,
    steps: Iterable[tuple[Frame, Step]],
    prompts: Sequence[Mask],
    tracker: MaskTracker,
    parameters: SalienceParameters,
) -> list[Mask]:
    """One mask a step, by cell. `steps` come with their first picture."""
    square, taken, shown = (parameters.image_size,) * 2, list[Step](), list[int]()

    def samples() -> Iterator[Frame]:
        due = 0.0
        for index, (picture, step) in enumerate(steps):
            taken.append(step)
            if (time := clip.times[step.frame] + TICK / 2) >= due and not is_blank(picture):
                shown.append(index)
                due = (math.floor(time * parameters.rate) + 1) / parameters.rate
                yield resized(picture, square)

    covers = [resized(prompt[clip.picture.window] * np.uint8(255), square) for prompt in prompts]
    count = math.floor((clip.times[-1] + TICK / 2) * parameters.rate) + 1
    drawn = list(map(_mostly, covers))
    found = tracker.follow(samples(), count, drawn)
    tracked = {shown[nth]: _by_cell(instances, taken[0]) for nth, instances in enumerate(found)}
    return list(_carried(tracked, taken))


def _mostly(cover: NDArray[Any]) -> Mask:
    """A speck that fills no cell by half still keeps one."""
    return np.asarray(cover > cover.max() / 2)


def _by_cell(instances: Mask, step: Step) -> Mask:
    union = np.asarray(instances.any(axis=0), np.float32)
    return _mostly(cv2.resize(union, step.shifts.shape[1::-1], interpolation=cv2.INTER_AREA))


def _carried(tracked: dict[int, Mask], steps: Sequence[Step]) -> Iterator[Mask]:
    """Between SAM's masks the cells go where the flow leads, by fractions of a cell too."""
    places = np.zeros((0, 2))
    for index, step in enumerate(steps):
        mask = np.zeros_like(step.textured)
        places = np.argwhere(tracked[index]).astype(float) if index in tracked else places
        places = places[((places > -0.5) & (places + 0.5 < mask.shape)).all(axis=1)]
        rows, columns = np.rint(places).astype(int).T
        mask[rows, columns] = True
        yield mask
        places = places + step.shifts[rows, columns, ::-1] / CELL

"""The evidence for both fair metrics, from one decode."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from metric_impl.evidence import Evidence
from metric_impl.inputs.flags import Thumbnail, scene_changes
from metric_impl.inputs.masks import Prompts
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.passes.fair.records import FASTEST_SHOWN, SalienceFacts, SpeedFacts, StepFacts
from metric_impl.passes.fair.standard import SHORT_SIDE, StandardClip
from metric_impl.passes.fair.steps import Step, find_steps
from metric_impl.passes.fair.travel import Speeds, background_of, travel


class Motion:
    """A clip's steps. The tracker may read them from `stream` as they are found; the rest are found later."""

    def __init__(self, clip: StandardClip) -> None:
        self._clip = clip
        self._found: list[Step] = []
        self._shown: dict[float, Thumbnail] = {}
        self._damage: Exception | None = None
        self.stream = self._find()

    def speed(self) -> Evidence[SpeedFacts]:
        facts, steps = self._measured
        values = [round(speeds.fastest(), 6) for speeds in steps]
        shares = (
            np.array([speeds.cells[::2, ::2] for speeds in steps]).clip(max=FASTEST_SHOWN) / FASTEST_SHOWN
        )
        arrays = {"speeds": np.rint(255 * np.sqrt(shares)).astype(np.uint8)}
        return Evidence({**facts, "speeds": values}, arrays)

    def salience(self, masks: Sequence[Mask], prompts: Prompts) -> Evidence[SalienceFacts]:
        shared, steps = self._measured
        # SAM would go on with whatever stands in the subject's place in the next scene.
        subjects = np.array(masks)
        subjects[np.cumsum([why == "cut" for why in shared["unearned"]]) > 0] = False
        backgrounds = list(map(background_of, subjects))
        both = [inside.any() and outside.any() for inside, outside in zip(subjects, backgrounds, strict=True)]

        def speeds_of(regions: Sequence[Mask]) -> list[float | None]:
            found = zip(steps, regions, both, strict=True)
            return [round(step.within(region), 6) if compared else None for step, region, compared in found]

        facts: SalienceFacts = {
            **shared,
            "subject_speeds": speeds_of(list(subjects)),
            "background_speeds": speeds_of(backgrounds),
            "subject_fractions": [round(float(mask.mean()), 6) for mask in subjects],
            "instances": len(prompts.masks),
            "alignment": prompts.alignment,
        }
        return Evidence(facts, {"subjects": subjects})

    def _find(self) -> Iterator[tuple[Frame, Step]]:
        try:
            for picture, step in find_steps(self._clip.samples(self._shown), self._clip.duration):
                self._found.append(step)
                yield picture, step
        except Exception as error:  # It reaches the tracker first, and must not pass for the tracker's own.
            self._damage = error
            raise

    @cached_property
    def _measured(self) -> tuple[StepFacts, Sequence[Speeds]]:
        for _ in self.stream:
            pass
        if self._damage:
            raise self._damage
        steps = list(self._found)
        starts = [self._clip.times[step.frame] for step in steps]
        for start, end in scene_changes(self._shown):
            during = slice(max(0, bisect_right(starts, start) - 1), bisect_left(starts, end))
            # On thumbnails a fast pan can look like a wipe.
            if np.linalg.norm(sum(step.camera for step in steps[during])) < SHORT_SIDE / 4:
                steps[during] = [step.voided("cut") for step in steps[during]]
        counted, unearned = zip(*travel(steps), strict=True)
        facts: StepFacts = {
            "frames": [step.frame for step in steps],
            "durations": [round(step.seconds, 6) for step in steps],
            "unearned": list(unearned),
            "picture": list(self._clip.picture),
        }
        return facts, counted

"""The evidence for both fair metrics, from one decode."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from metric_impl.evidence import Evidence
from metric_impl.inputs.masks import Prompts
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.passes.fair.records import SalienceFacts, SpeedFacts, StepFacts
from metric_impl.passes.fair.speeds import Speeds, background_of, region_speeds, without_jumps, without_shake
from metric_impl.passes.fair.standard import StandardClip
from metric_impl.passes.fair.steps import Step, find_steps


class Motion:
    """A clip's steps. The tracker may read them from `stream` as they are found; the rest are found later."""

    def __init__(self, clip: StandardClip) -> None:
        self._clip = clip
        self._found: list[Step] = []
        self._damage: Exception | None = None
        self.stream = self._find()

    def speed(self) -> Evidence[SpeedFacts]:
        values = [round(Speeds(step).fastest(), 6) for step in self._steps]
        return Evidence({**self._step_facts(), "speeds": values, "picture": list(self._clip.picture)})

    def salience(self, masks: Sequence[Mask], prompts: Prompts) -> Evidence[SalienceFacts]:
        backgrounds = list(map(background_of, masks))
        both = [inside.any() and outside.any() for inside, outside in zip(masks, backgrounds, strict=True)]

        def speeds_of(regions: Sequence[Mask]) -> list[float | None]:
            found = zip(region_speeds(self._steps, regions), both, strict=True)
            return [round(speed, 6) if compared else None for speed, compared in found]

        facts: SalienceFacts = {
            **self._step_facts(),
            "subject_speeds": speeds_of(masks),
            "background_speeds": speeds_of(backgrounds),
            "subject_fractions": [round(float(mask.mean()), 6) for mask in masks],
            "instances": len(prompts.masks),
            "alignment": prompts.alignment,
        }
        return Evidence(facts)

    def _find(self) -> Iterator[tuple[Frame, Step]]:
        try:
            for picture, step in find_steps(self._clip.samples()):
                self._found.append(step)
                yield picture, step
        except Exception as error:  # It reaches the tracker first, and must not pass for the tracker's own.
            self._damage = error
            raise

    @cached_property
    def _steps(self) -> list[Step]:
        for _ in self.stream:
            pass
        if self._damage:
            raise self._damage
        return list(without_shake(list(without_jumps(self._found))))

    def _step_facts(self) -> StepFacts:
        return {
            "frames": [step.frame for step in self._steps],
            "durations": [round(step.seconds, 6) for step in self._steps],
            "unearned": [step.unearned for step in self._steps],
        }

"""The evidence for both fair metrics, from one decode."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from metric_impl.evidence import Evidence
from metric_impl.inputs.masks import Prompts
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.passes.fair.records import SalienceFacts, SpeedFacts, StepFacts
from metric_impl.passes.fair.speeds import Speeds, background_of, without_jumps, without_shake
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
        values = [round(speeds.fastest(), 6) for speeds in self._speeds]
        return Evidence({**self._step_facts(), "speeds": values, "picture": list(self._clip.picture)})

    def salience(self, masks: Sequence[Mask], prompts: Prompts) -> Evidence[SalienceFacts]:
        subject, background = list[float | None](), list[float | None]()
        for speeds, inside in zip(self._speeds, masks, strict=True):
            outside = background_of(inside)
            for values, region in (subject, inside), (background, outside):
                values.append(round(speeds.within(region), 6) if inside.any() and outside.any() else None)
        facts: SalienceFacts = {
            **self._step_facts(),
            "subject_speeds": subject,
            "background_speeds": background,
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

    @cached_property
    def _speeds(self) -> list[Speeds]:
        return list(map(Speeds, self._steps))

    def _step_facts(self) -> StepFacts:
        return {
            "frames": [step.frame for step in self._steps],
            "durations": [round(step.seconds, 6) for step in self._steps],
            "unearned": [step.unearned for step in self._steps],
        }

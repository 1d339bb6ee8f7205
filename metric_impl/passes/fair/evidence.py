"""The evidence for both fair metrics, from one decode."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from metric_impl.evidence import Evidence
from metric_impl.inputs.masks import Prompts
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.passes.fair.flow import Step, find_step
from metric_impl.passes.fair.records import SalienceFacts, SpeedFacts, StepFacts
from metric_impl.passes.fair.speeds import Speeds, background_of, steady_speeds
from metric_impl.passes.fair.standard import StandardClip


class Motion:
    """A clip's steps. The tracker may read them as they are found; what it leaves is found afterwards."""

    def __init__(self, clip: StandardClip) -> None:
        self._clip = clip
        self._steps: list[Step] = []
        self._damage: Exception | None = None
        self.stream = self._find_steps()

    def speed(self) -> Evidence[SpeedFacts]:
        values = [round(speeds.fastest(), 6) for speeds in self._speeds]
        return Evidence({**self._facts(), "speeds": values, "picture": list(self._clip.picture)})

    def salience(self, masks: Sequence[Mask], prompts: Prompts) -> Evidence[SalienceFacts]:
        subject, background = list[float | None](), list[float | None]()
        for speeds, inside in zip(self._speeds, masks, strict=True):
            outside = background_of(inside)
            for values, region in (subject, inside), (background, outside):
                values.append(round(speeds.within(region), 6) if inside.any() and outside.any() else None)
        facts: SalienceFacts = {
            **self._facts(),
            "subject_speeds": subject,
            "background_speeds": background,
            "subject_fractions": [round(float(mask.mean()), 6) for mask in masks],
            "instances": len(prompts.masks),
            "alignment": prompts.alignment,
        }
        return Evidence(facts)

    def _find_steps(self) -> Iterator[tuple[Frame, Step]]:
        samples = ((sample, self._clip.shrink(sample)) for sample in self._clip.samples())
        try:
            for (sample, first), (_, second) in pairwise(samples):
                self._steps.append(find_step(first, second))
                yield sample, self._steps[-1]
        except Exception as error:  # It reaches the tracker first, and must not pass for the tracker's own.
            self._damage = error
            raise

    @cached_property
    def _speeds(self) -> list[Speeds]:
        for _ in self.stream:
            pass
        if self._damage:
            raise self._damage
        return steady_speeds(self._steps, self._clip.durations)

    def _facts(self) -> StepFacts:
        return {
            "frames": self._clip.frames[:-1],
            "durations": [round(seconds, 6) for seconds in self._clip.durations],
            "unearned": [speeds.unearned for speeds in self._speeds],
        }

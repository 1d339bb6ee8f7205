"""The evidence for both fair metrics, from one decode."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from metric_impl.evidence import Evidence
from metric_impl.passes.fair.flow import Follower, Step
from metric_impl.passes.fair.records import SalienceFacts, SpeedFacts, StepFacts
from metric_impl.passes.fair.speeds import Speeds, background_of, jumps, shake
from metric_impl.passes.fair.standard import StandardClip
from metric_impl.passes.fair.subject import Subject


class Found(NamedTuple):
    speed: Evidence[SpeedFacts]
    salience: Evidence[SalienceFacts] | Exception | None


def measure(clip: StandardClip, find_subject: Callable[[], Subject] | None) -> Found:
    """Whatever goes wrong with the masks or the tracker costs the salience alone."""
    subject: Subject | Exception | None = None
    try:
        subject = find_subject() if find_subject else None
    except Exception as error:
        subject = error
    follower, steps = Follower(), []
    for (sample, first), (_, second) in pairwise((each, clip.shrink(each)) for each in clip.samples()):
        step, flow = follower.step(first, second)
        steps.append(step)
        if isinstance(subject, Subject):
            try:
                subject.follow(sample, flow)
            except Exception as error:
                subject = error

    masks = subject.masks if isinstance(subject, Subject) else None
    fastest, regions = [], []
    for index, speeds in enumerate(_speeds(steps, clip.durations)):
        fastest.append(speeds.fastest())
        if masks is not None:
            inside = masks[index]
            outside = background_of(inside) if inside.any() else inside
            regions.append((speeds.within(inside), speeds.within(outside)) if outside.any() else None)
    unearned = [
        step.unearned or ("jump" if jump else None)
        for step, jump in zip(steps, jumps(fastest, clip.durations), strict=True)
    ]
    shared: StepFacts = {
        "frames": clip.frames[:-1],
        "durations": [round(seconds, 6) for seconds in clip.durations],
        "unearned": unearned,
    }

    def earned(values: Sequence[float]) -> list[float]:
        return [0.0 if why else round(value, 6) for value, why in zip(values, unearned, strict=True)]

    speed = Evidence[SpeedFacts]({**shared, "speeds": earned(fastest), "picture": list(clip.picture)})
    if not isinstance(subject, Subject):
        return Found(speed, subject)
    inner, outer = (
        [
            value if pair else None
            for value, pair in zip(earned([p[side] if p else 0 for p in regions]), regions, strict=True)
        ]
        for side in (0, 1)
    )
    facts: SalienceFacts = {
        **shared,
        "subject_speeds": inner,
        "background_speeds": outer,
        "subject_fractions": [round(float(mask.mean()), 6) if mask.size else 0.0 for mask in subject.masks],
        "instances": len(subject.prompts.masks),
        "alignment": subject.prompts.alignment,
    }
    return Found(speed, Evidence(facts))


def _speeds(steps: Sequence[Step], durations: Sequence[float]) -> Iterator[Speeds]:
    for step, seconds, unsteady in zip(steps, durations, shake(steps, durations), strict=True):
        yield Speeds.of(step.shifts - unsteady.astype("float32"), seconds)

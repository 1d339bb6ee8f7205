"""The fair pass's parameters and facts. Speeds are in short sides of the picture a second."""

from typing import Annotated, Any

from pydantic import Field

from metric_impl.evidence import Facts
from metric_impl.networks.mask_parameters import MaskParameters


class SalienceParameters(MaskParameters):
    stride: Annotated[int, Field(ge=1, le=8)]
    """SAM sees one sample in this many; the flow carries its masks over the others."""


class StepFacts(Facts):
    """Each list holds one value a step, which leads from one sample of the clip to the next."""

    frames: list[int]
    """Where each step starts."""
    durations: list[float]
    unearned: list[str | None]
    """Why a step counts as still, whatever changed in it: blank, cut or jump."""


class SpeedFacts(StepFacts):
    speeds: list[float]
    picture: list[int]
    """What lies between the black bars: left, top, right, bottom."""


class SalienceFacts(StepFacts):
    subject_speeds: list[float | None]
    """None where the subject is gone or fills the picture; `background_speeds` likewise."""
    background_speeds: list[float | None]
    subject_fractions: list[float]
    instances: int
    alignment: dict[str, Any]

"""The fair pass's parameters and facts. Speeds are in short sides of the picture a second."""

from typing import Annotated, Literal

from pydantic import Field

from metric_impl.evidence import Facts
from metric_impl.inputs.mask_source import AlignmentRecord
from metric_impl.networks.mask_parameters import MaskParameters

Unearned = Literal["blank", "cut", "nowhere"]
"""Why a step earns nothing, or next to nothing, though its pictures differ."""
FASTEST_SHOWN = 2.0
"""The array `speeds` holds each step's counted speeds as bytes, on a square-root scale up to this."""


class SalienceParameters(MaskParameters):
    rate: Annotated[int, Field(ge=1, le=12)]
    """How many pictures a second SAM sees. The flow carries its masks over the others."""


class StepFacts(Facts):
    """Each list holds one value a step, which leads from one tick of the standard clock to the next."""

    frames: list[int]
    """Where each step starts."""
    durations: list[float]
    unearned: list[Unearned | None]
    picture: list[int]
    """What lies inside the padding: left, top, right, bottom."""


class SpeedFacts(StepFacts):
    speeds: list[float]


class SalienceFacts(StepFacts):
    subject_speeds: list[float | None]
    """None where the subject is gone or fills the picture; `background_speeds` likewise."""
    background_speeds: list[float | None]
    subject_fractions: list[float]
    instances: int
    alignment: AlignmentRecord

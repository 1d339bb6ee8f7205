"""The tracks pass's parameters and facts."""

from typing import Annotated

from pydantic import Field

from metric_impl.evidence import Facts
from metric_impl.parameters import NetworkParameters


class TrackParameters(NetworkParameters):
    support_count: Annotated[int, Field(ge=1, le=16384)]
    target_count: Annotated[int, Field(ge=1, le=16384)]
    max_frames: Annotated[int, Field(ge=2, le=150)]
    seed: int


class PointCounts(Facts):
    scored_points: int
    visible_points: int
    predicted_visible_points: int
    agreeing_points: int
    true_positives: dict[str, int]
    """By threshold in pixels."""


class TrackFacts(PointCounts):
    seed: str
    """Text, since it can exceed what a JSON number holds exactly."""
    frames_used: int
    support_count: int
    target_count: int

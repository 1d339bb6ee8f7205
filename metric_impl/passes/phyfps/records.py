"""The PhyFPS pass's parameters and facts."""

from typing import Annotated

from pydantic import Field

from metric_impl.evidence import Facts
from metric_impl.parameters import NetworkParameters


class PhyFpsParameters(NetworkParameters):
    resolution: Annotated[int, Field(ge=8, le=512)]
    clip_length: Annotated[int, Field(ge=2, le=128)]
    stride: Annotated[int, Field(ge=1, le=128)]
    short_clip_windows: Annotated[int, Field(ge=1, le=64)]


class PhyFpsFacts(Facts):
    window_log_fps: list[float]
    window_starts: list[int]
    stretch_factor: float
    """How much a clip shorter than one window was slowed down."""

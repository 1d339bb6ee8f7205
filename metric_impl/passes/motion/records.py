"""The motion pass's parameters and facts."""

from typing import Annotated, Literal

from pydantic import Field

from metric_impl.evidence import Facts
from metric_impl.inputs.mask_source import AlignmentRecord
from metric_impl.parameters import NetworkParameters, Parameters


class FlowParameters(NetworkParameters):
    network: Literal["sea_raft", "dis"]
    max_side: Annotated[int, Field(ge=114, le=4096)]


class ContrastParameters(Parameters):
    dilation: Annotated[int, Field(ge=1, le=255)]


class MaskFacts(Facts):
    instances: int
    alignment: AlignmentRecord


class FlowFacts(Facts):
    pair_medians: list[float]
    source_size: list[int]
    evaluation_size: list[int]
    flow_scale: list[float]


class ContrastFacts(MaskFacts):
    foreground_max: list[float | None]
    """None for a pair whose region is empty or fills the picture; `background_max` likewise."""
    background_max: list[float | None]
    foreground_fractions: list[float]

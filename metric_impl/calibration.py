"""Raw values → scores in [0, 1]."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from metric_impl.parameters import Parameters

Pair = Annotated[list[float], Field(min_length=2, max_length=2)]


class Calibration(Parameters):
    """The line through two anchors of z = (raw − mean) / std, extrapolated and then clipped."""

    mean: float = 0.0
    std: Annotated[float, Field(gt=0)] = 1.0
    anchors: Pair
    scores: Pair

    @model_validator(mode="after")
    def _anchors_differ(self) -> Self:
        if self.anchors[0] == self.anchors[1]:
            raise ValueError("the two anchors must differ")
        return self

    def normalize(self, raw: float) -> float:
        z = (raw - self.mean) / self.std
        share = (z - self.anchors[0]) / (self.anchors[1] - self.anchors[0])
        return min(1.0, max(0.0, self.scores[0] + share * (self.scores[1] - self.scores[0])))

"""Some stages of one video, described so that they can be sent to another machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metric_impl.evidence import Evidence
from metric_impl.inputs.read_as import AS_WRITTEN, ReadAs
from metric_impl.passes.base import CaseInputs
from metric_impl.recipe import Recipe

if TYPE_CHECKING:
    from metric_impl.inputs.video import Video


@dataclass(frozen=True, eq=False)
class Job:
    video: "Path | Video"
    stages: tuple[str, ...]
    recipe: Recipe
    case: CaseInputs
    stored: Mapping[str, Evidence[Any]] = field(default_factory=dict)
    """The evidence of the other stages that these need."""
    read_as: ReadAs = AS_WRITTEN

    def by_pass(self) -> list["Job"]:
        passes = self.recipe.registry.passes_of(self.stages)
        return [replace(self, stages=tuple(stages)) for stages in passes.values()]

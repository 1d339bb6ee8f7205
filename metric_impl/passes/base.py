"""The record of a pass. Fingerprints, assets, downloads and time estimates all follow from it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, cast

from typing_extensions import TypeVar

from metric_impl.evidence import Evidence, Facts, VideoFormat
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.parameters import Parameters
from metric_impl.weights.checkpoints import Checkpoint

if TYPE_CHECKING:
    from metric_impl.inputs.video import Video

P = TypeVar("P", bound=Parameters, default=Any)
Attempt = Mapping[str, Evidence[Any] | Exception]
"""By stage: its evidence, or what stopped it while the pass's other stages went on."""


class Input(StrEnum):
    """What a stage may read besides the video. Its evidence is keyed by all that it reads."""

    MASKS = "masks"
    INPUT_IMAGE = "input_image"
    SAMPLE_ID = "sample_id"
    FPS = "fps"


@dataclass(frozen=True)
class Network(Generic[P]):
    build: Callable[[P, Mapping[str, Path], str], Any]
    """From the parameters, the checkpoints' files and the device. Called once a process."""
    checkpoints: Callable[[P], Sequence[str]] = lambda parameters: ()
    reference: str | None = None
    """`module:function` that builds it from its authors' code, given their folder as a fourth argument."""


@dataclass(frozen=True)
class Stage(Generic[P]):
    """One kind of evidence, stored once per video."""

    name: str
    description: str
    facts: type = Facts
    """A TypedDict that extends `Facts`."""
    parameters: P = field(default_factory=lambda: cast(Any, Parameters()))
    """Its values, unless the protocol changes them."""
    reads: Collection[Input] = ()
    needs: tuple[str, ...] = ()
    """Earlier stages of its pass whose evidence it reads."""
    network: Network[P] | None = None
    rides_on: str | None = None
    """An earlier stage of its pass whose network and parameters it shares."""
    cost: Callable[[P, VideoFormat], float] = lambda _, video: 5e-9 * pixels(video)
    """Guessed seconds a video on two CPU cores."""
    version: int = 1
    """Raise it when a change in code moves the stage's results beyond their tolerances."""
    columns: tuple[str, ...] = ()
    """The manifest's columns that it reads. Its evidence is keyed by their values."""
    light: bool = False
    """It needs under 1 GB and gains little from more cores, so each core may take a video of its own."""

    @property
    def work(self) -> str:
        """The name that its work is counted and timed under."""
        return self.rides_on or self.name


@dataclass(frozen=True, kw_only=True)
class CaseInputs:
    """All that a stage may know of a video's case. Each `Input` names a field."""

    sample_id: str | None = None
    masks: MaskSource | None = None
    input_image: Path | None = None
    fps: float | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Clip(CaseInputs):
    """What a pass works on. What no wanted stage reads is None. The container's rate beats the case's."""

    video: "Video"
    wanted: Collection[str]
    """The stages to give evidence for."""
    stored: Mapping[str, Evidence[Any]]
    """The evidence of stages that are needed and not wanted."""
    stage_parameters: Callable[[str], Any]
    network: Callable[[str], Any]
    """By stage name. Loads it when first asked."""

    def parameters(self, stage: Stage[P]) -> P:
        return cast(P, self.stage_parameters(stage.name))


@dataclass(frozen=True)
class Pass:
    """Stages that share one decode of the video."""

    name: str
    stages: tuple[Stage[Any], ...]
    run: Callable[[Clip], Attempt]
    """May raise `NotApplicable` or `Failed`, which then stands for every wanted stage."""
    checkpoints: Mapping[str, Checkpoint] = field(default_factory=dict)
    """Those of its checkpoints that `worldatlas weights` does not know yet."""


def pixels(video: VideoFormat) -> int:
    return video["frames"] * video["width"] * video["height"]

"""What a stage learns about one video."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NotRequired, TypedDict

from typing_extensions import TypeVar

from metric_impl.errors import Unscored

if TYPE_CHECKING:
    from numpy.typing import NDArray

F = TypeVar("F", bound=Mapping[str, Any], covariant=True, default=Any)


class VideoFormat(TypedDict):
    width: int
    height: int
    frames: int
    fps: float | None
    """As the container states it."""


class Facts(TypedDict):
    """The base of every stage's facts. WorldAtlas fills these in; a stage adds its own JSON values."""

    video: NotRequired[VideoFormat]
    manifest_fps: NotRequired[float | None]
    """The rate that the case declares, for a video that states none."""
    flags: NotRequired[list[str] | None]
    device: NotRequired[str]
    seconds: NotRequired[float]
    versions: NotRequired[dict[str, str]]
    """Of WorldAtlas, the decoders and the networks' libraries."""


@dataclass(frozen=True)
class Evidence(Generic[F]):
    facts: F
    """Small JSON values: all that a metric may read."""
    arrays: "dict[str, NDArray[Any]]" = field(default_factory=dict)
    """What later stages and the app's pictures need. Stored compressed."""


Outcome = Evidence | Unscored

"""How long a video takes each network: measured once there are measurements, guessed before."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import Field

from metric_impl.evidence import Evidence, Outcome, VideoFormat
from metric_impl.recipe import Recipe
from worldatlas_assets.store.records import StoredRecord

RECENT_VIDEOS = 20
TYPICAL_CLIP = VideoFormat(width=832, height=480, frames=81, fps=16)


class Measurements(StoredRecord):
    seconds: dict[str, list[float]] = Field(default_factory=dict)
    """Of recent videos, by the fingerprint of the network's stage."""


class Pace:
    def __init__(
        self, recipe: Recipe, path: Path | None, sample_clip: Callable[[], VideoFormat | None]
    ) -> None:
        self._recipe = recipe
        self.registry = recipe.registry
        self._path = path
        self._sample_clip = sample_clip
        self._measured = (path and Measurements.load(path)) or Measurements()

    def record(self, outcomes: Mapping[str, Outcome]) -> None:
        stages = self.registry.stages
        seconds = {stages[s].work: o.facts["seconds"] for s, o in outcomes.items() if isinstance(o, Evidence)}
        # Networks of one pass run in lockstep; its time is split as the guesses are.
        guessed = sum(map(self._guess, seconds))
        for network, total in seconds.items():
            recent = self._recent(network)
            recent[:] = [*recent, total * self._guess(network) / guessed][-RECENT_VIDEOS:]
        if self._path:
            with suppress(OSError):
                self._measured.save(self._path)

    def is_measured(self, work: Mapping[str, int]) -> bool:
        return all(self._recent(network) for network, videos in work.items() if videos)

    def seconds(self, work: Mapping[str, int]) -> float:
        """For one worker to do so many videos per network."""
        return sum(videos * self._per_video(network) for network, videos in work.items() if videos > 0)

    def _per_video(self, network: str) -> float:
        recent = self._recent(network)
        return sum(recent) / len(recent) if recent else self._guess(network)

    def _recent(self, network: str) -> list[float]:
        return self._measured.seconds.setdefault(self._recipe.stage_fingerprints[network], [])

    def _guess(self, network: str) -> float:
        """Seconds on two CPU cores, scaled from the benchmark."""
        stage = self.registry.stages[network]
        return max(stage.cost(self._recipe.protocol.of(stage), self._clip), 1e-6)

    @cached_property
    def _clip(self) -> VideoFormat:
        return self._sample_clip() or TYPICAL_CLIP


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"

"""Times part of a network's work and accounts for the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean
from time import perf_counter


@dataclass
class Slice[Input, Output]:
    """Computes the first `size` outputs, and repeats the last of them in place of the others.

    The code around the network still sees a whole clip, so its cost is measured, never scaled.
    """

    size: int | None
    """None computes them all."""
    unsettled: int = 0
    """How many of the first outputs cost more or less than later ones. They count once."""
    seconds: list[float] = field(default_factory=list)
    repeated: int = 0

    def saved_seconds(self) -> float:
        """What the repeated outputs would have cost. A slice that never settles only warms up."""
        settled = self.seconds[self.unsettled :]
        return self.repeated * fmean(settled) if settled else 0.0

    def describe(self, units: str) -> str | None:
        return f"{self.size} of {len(self.seconds) + self.repeated} {units}" if self.repeated else None

    def stream(
        self, network: Callable[[Iterable[Input]], Iterator[Output]], inputs: Iterable[Input], extra: int = 0
    ) -> Iterator[Output]:
        """For a network that takes `extra` more inputs than it gives outputs."""
        if self.size is None:
            yield from network(inputs)
            return
        remaining = iter(inputs)
        # Read ahead, so that decoding is not billed to the network.
        first = list(islice(remaining, self.size + extra))
        began = perf_counter()
        for output in network(first):
            self.seconds.append(perf_counter() - began)
            yield output
            began = perf_counter()
        for _ in remaining:
            self.repeated += 1
            yield output


def growth(small: tuple[int, float], large: tuple[int, float], count: int) -> float:
    """The seconds that `count` units take beyond the small run, given two (units, seconds) runs."""
    # Noise must make neither the cost of a unit nor the fixed cost negative.
    each = min(max((large[1] - small[1]) / (large[0] - small[0]), 0.0), large[1] / large[0])
    return each * (count - small[0])

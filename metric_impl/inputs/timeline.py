"""Recovers the frames and the rate that an animated image was written from.

Such a file holds pictures and how long each is shown. Writers merge equal frames into one long picture,
and round each delay to the format's clock, so neither the count nor the rate can be read off.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean, median_low

_USUAL_RATES = (3, 6, 7, 8, 12, 12.5, 14, 15, 16, 18, 24, 30, 48, 60)
# All times are in milliseconds. A shorter delay than this, among longer ones, is a writer's quirk.
_SHORTEST_FRAME = 15
# Any delays have some small divisor in common.
_SHORTEST_COMMON_STEP = 40
# What browsers take for a frame, and we for a lone picture that is held.
_DEFAULT_STEP = 100


@dataclass(frozen=True)
class Timeline:
    repeats: tuple[int, ...]
    """How many frames each stored picture stands for."""
    fps: float | None
    starts: tuple[float, ...] = ()
    """Where the delays fit no one rate: the second at which each picture starts, and the last one ends."""

    def times(self) -> tuple[float, ...]:
        """Of each frame, if they are not evenly spaced at `fps`."""
        spans = zip(self.repeats, self.starts, self.starts[1:], strict=False)
        return tuple(start + (end - start) * n / count for count, start, end in spans for n in range(count))


def timeline_of(delays: Sequence[float], tick: int) -> Timeline:
    """`tick` is the least difference between two delays that the format can hold."""
    stated = [delay for delay in delays if delay > 0]
    if not stated:
        return Timeline((1,) * len(delays), None)
    if len(delays) == 1:
        return Timeline(_repeats(delays, _DEFAULT_STEP), None, (0, delays[0] / 1000))
    shortest = min((delay for delay in stated if delay >= _SHORTEST_FRAME), default=min(stated))
    delays = [delay or shortest for delay in delays]
    for step in _likely_steps(delays, shortest, tick):
        # Many writers are given a whole number of milliseconds a frame.
        for given in step, int(step), round(step):
            repeats = _repeats(delays, max(given, 1))
            if all(abs(d - n * given) < max(tick, 1.5) for n, d in zip(repeats, delays, strict=True)):
                return Timeline(repeats, round(1000 / step, 9))
    repeats = _repeats(delays, median_low(delays))
    starts = tuple(time / 1000 for time in accumulate(delays, initial=0))
    return Timeline(repeats, sum(repeats) / starts[-1], starts)


def _repeats(delays: Sequence[float], step: float) -> tuple[int, ...]:
    return tuple(max(1, round(delay / step)) for delay in delays)


def _likely_steps(delays: Sequence[float], shortest: float, tick: int) -> Iterator[float]:
    singles = [delay for delay in delays if abs(delay - shortest) <= tick]
    if len(set(singles)) > 1:
        # The writer rounded each frame's time, so the whole is right to within a tick or two.
        total = sum(delays)
        count = sum(_repeats(delays, fmean(singles)))
        measured = 1000 * count / total
        for rate in min(_USUAL_RATES, key=lambda rate: abs(rate - measured)), max(1, round(measured)):
            if abs(1000 * count / rate - total) < 1.5 * tick:
                yield 1000 / rate
        yield total / count
    else:
        yield from _steps_written_as(shortest, tick)
    if (common := math.gcd(*map(round, delays))) >= _SHORTEST_COMMON_STEP:
        yield from _steps_written_as(common, tick)


def _steps_written_as(delay: float, tick: int) -> list[float]:
    """For a writer that rounds every delay alike, so that 8 frames a second become 120 ms in a GIF."""
    usual = sorted(
        (1000 / rate for rate in _USUAL_RATES if -tick / 2 <= 1000 / rate - delay < tick),
        key=lambda step: abs(step - delay),
    )
    return [delay, *usual] if (1000 / delay).is_integer() else [*usual, delay]

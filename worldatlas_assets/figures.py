"""Numbers and lists as text."""

from collections.abc import Iterable

from metric_impl.errors import printable


def number(value: float | None, spec: str = ".3f") -> str:
    return "–" if value is None else format(value, spec)


def interval(low: float | None, high: float | None, spec: str = ".3f") -> str:
    return "–" if low is None or high is None else f"{low:{spec}} to {high:{spec}}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{round(share * 100, 1):g} %"


def coverage(share: float | None) -> str:
    """Rounds down, so that a model under the coverage limit never shows the limit."""
    return percent(share and int(round(share * 1000, 6)) / 1000)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], limit: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    every = list(map(printable, names))
    *most, last = every if len(every) <= limit else [*every[: limit - 1], f"{len(every) - limit + 1:,} more"]
    return f"{', '.join(most)} and {last}" if most else last

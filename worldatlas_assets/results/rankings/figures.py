"""Numbers as text."""


def number(value: float | None, spec: str = ".3f") -> str:
    return "–" if value is None else format(value, spec)


def interval(low: float | None, high: float | None, spec: str = ".3f") -> str:
    return "–" if low is None or high is None else f"{low:{spec}} to {high:{spec}}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{round(share * 100, 1):g} %"


def coverage(share: float | None) -> str:
    """Rounds down, so that a model under the coverage limit never shows the limit."""
    return percent(share and int(round(share * 1000, 6)) / 1000)

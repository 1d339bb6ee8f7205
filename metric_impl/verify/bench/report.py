"""The benchmark's rows, and their tables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from metric_impl.verify.bench.clips import Footage
from metric_impl.verify.bench.parity import Difference, differences, verdict
from metric_impl.verify.bench.worker import Run
from metric_impl.weights.checkpoints import WeightFile

# Each figure of a run, and how the networks' figures make the total.
FIGURES: dict[str, Callable[[list[Any]], Any]] = {
    "seconds": sum,
    "cold_seconds": sum,
    "peak_memory_mb": max,
    "peak_gpu_memory_mb": max,
}
SIDES = ("", "reference_")


@dataclass
class Row:
    """docs/reference-engine.md explains each field."""

    network: str
    seconds: float | None = None
    reference_seconds: float | None = None
    ratio: float | None = field(init=False)
    reference_bfloat16_seconds: float | None = None
    bfloat16_ratio: float | None = field(init=False)
    scaled: bool = False
    slice: str | None = None
    cold_seconds: float | None = None
    reference_cold_seconds: float | None = None
    peak_memory_mb: int | None = None
    reference_peak_memory_mb: int | None = None
    peak_gpu_memory_mb: int | None = None
    reference_peak_gpu_memory_mb: int | None = None
    weights: str | None = None
    device: str | None = None
    parity: bool | None = None
    differences: Sequence[Difference] = ()
    note: None = None
    """No network is skipped any more; the key stays in the JSON."""

    def __post_init__(self) -> None:
        self.ratio, self.bfloat16_ratio = (
            theirs / self.seconds if theirs and self.seconds else None
            for theirs in (self.reference_seconds, self.reference_bfloat16_seconds)
        )


def row_of(
    name: str,
    precision: str,
    files: Sequence[WeightFile | None],
    ours: Run,
    theirs: Run | None = None,
    theirs_in_bfloat16: Run | None = None,
) -> Row:
    reduced = ours.bfloat16 or (ours.device != "cpu" and precision == "reference")
    found = differences(ours.trial.results, theirs.trial.results, reduced, not any(files)) if theirs else []
    runs = dict(zip(SIDES, (ours, theirs), strict=True))
    return Row(
        name,
        scaled=ours.trial.slice is not None,
        slice=ours.trial.slice,
        reference_bfloat16_seconds=theirs_in_bfloat16.seconds if theirs_in_bfloat16 else None,
        weights=_joined(
            "published" if f and f.published else "unverified" if f else "generated" for f in files
        ),
        device=ours.device,
        parity=verdict([difference.passed for difference in found]),
        differences=found,
        **{side + figure: getattr(run, figure) for side, run in runs.items() if run for figure in FIGURES},
    )


def total(rows: Sequence[Row]) -> Row:
    figures = {}
    for figure, combine in FIGURES.items():
        for key in (side + figure for side in SIDES):
            if values := [getattr(row, key) for row in rows if getattr(row, key) is not None]:
                figures[key] = combine(values)
    if any(row.reference_bfloat16_seconds for row in rows):
        each = (row.reference_bfloat16_seconds or row.reference_seconds or 0 for row in rows)
        figures["reference_bfloat16_seconds"] = sum(each)
    return Row(
        "all",
        scaled=any(row.scaled for row in rows),
        weights=_joined(kind for row in rows if row.weights for kind in row.weights.split(", ")),
        device=_joined(row.device for row in rows if row.device),
        parity=verdict([row.parity for row in rows]),
        differences=[difference for row in rows for difference in row.differences],
        **figures,
    )


def show(rows: Sequence[Row], clip: Footage) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    console.print(
        "{frames} frames of {width}×{height}, masks: {instances}".format(**clip.facts), style="bold"
    )
    compared = any(row.ratio for row in rows)
    sides = SIDES if compared else SIDES[:1]

    def cell(row: Row, figure: str, style: str) -> str:
        return " / ".join(_number(getattr(row, side + figure), style) for side in sides)

    columns: dict[str, Callable[[Row], str]] = {
        "network": lambda row: row.network,
        "seconds": lambda row: cell(row, "seconds", ".2f") + "*" * row.scaled,
        "ratio": lambda row: _number(row.ratio, ".2f"),
        "cold seconds": lambda row: cell(row, "cold_seconds", ".1f"),
        "peak MB": lambda row: cell(row, "peak_memory_mb", "d"),
        "GPU MB": lambda row: cell(row, "peak_gpu_memory_mb", "d"),
        "device": lambda row: row.device or "–",
        "weights": lambda row: row.weights or "–",
    }
    if not compared:
        del columns["ratio"]
    if not any(row.peak_gpu_memory_mb for row in rows):
        del columns["GPU MB"]
    console.print(_table(columns, ([column(row) for column in columns.values()] for row in rows)))
    if compared:
        console.print("Pairs of figures are ours / the reference's.")
    if slices := [f"{row.network} {row.slice}" for row in rows if row.slice]:
        console.print(f"* Scaled up from slices: {'; '.join(slices)}.")
    for row in rows:
        if row.bfloat16_ratio:
            theirs = f"{row.reference_bfloat16_seconds:.2f} seconds, a ratio of {row.bfloat16_ratio:.2f}"
            console.print(f"{row.network}: with SAM 2.1 in bfloat16 the reference takes {theirs}.")
    if compared:
        lines = ([row.network, *_cells(d)] for row in rows if row.network != "all" for d in row.differences)
        console.print(_table(["network", "result", "largest difference", "tolerance", "parity"], lines))


def _cells(difference: Difference) -> list[str]:
    words = {True: "pass", False: f"FAIL: {difference.beyond} of {difference.compared}", None: "not judged"}
    figures = _number(difference.largest, ".1e"), _number(difference.tolerance, "g")
    return [difference.quantity, *figures, words[difference.passed]]


def _table(headers: Iterable[str], lines: Iterable[Sequence[str]]) -> Table:
    table = Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False)
    for line in lines:
        table.add_row(*line)
    return table


def _number(value: float | None, style: str) -> str:
    return "–" if value is None else format(value, style)


def _joined(words: Iterable[str]) -> str | None:
    return ", ".join(sorted(set(words))) or None

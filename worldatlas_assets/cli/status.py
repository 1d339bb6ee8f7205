from collections.abc import Sequence
from typing import Any

from rich.progress import track

from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, notes, say, show_table, warn, workspace_root
from worldatlas_assets.planning.guard import absences
from worldatlas_assets.planning.planner import CellState, Planner, Workload
from worldatlas_assets.planning.status import cell_row, forecast, warnings
from worldatlas_assets.store.parts import Cell


def status(
    workspace: options.Workspace = None,
    model: options.Models = None,
    suite: options.Suites = None,
    metric: options.Metrics = None,
    sample: options.Sample = None,
    as_json: options.Json = False,
) -> None:
    """Show what is current, stale, missing, failed or unmatched, and what a run would do."""
    planner = Planner(workspace_root(workspace), sample)
    states = survey(planner, planner.cells(model or (), suite or (), metric or ()))
    rows = [cell_row(planner, state) for state in states]
    if as_json:
        for row in rows:
            emit(row)
    elif rows:
        _show(rows, every_metric=len(planner.protocol.metrics))
    for absence in absences(planner):
        warn(f"Away: {absence}")
    workload = announce(planner, states)
    if as_json:
        unmatched = {
            name: planner.catalog.unmatched(name) for name in dict.fromkeys(row["model"] for row in rows)
        }
        left_out = [path for paths in planner.catalog.findings.left_out().values() for path in paths]
        seconds = round(planner.pace.seconds(workload.to_compute))
        emit(
            {
                "to_compute": workload.to_compute,
                "estimated_seconds": seconds,
                "unmatched": unmatched,
                "left_out": left_out,
            }
        )


def survey(planner: Planner, cells: Sequence[Cell]) -> list[CellState]:
    """The plan, with a bar: hashing new videos can take minutes."""
    quiet = not notes.is_terminal
    return planner.plan(track(cells, "Hashing videos", console=notes, transient=True, disable=quiet))


def announce(planner: Planner, states: Sequence[CellState]) -> Workload:
    for warning in warnings(planner, states):
        warn(warning)
    workload = planner.workload(states)
    say(forecast(planner, states, workload))
    return workload


def _show(rows: list[dict[str, Any]], every_metric: int) -> None:
    """Metrics that have the same to say share a line."""
    merged: dict[tuple[Any, ...], list[str]] = {}
    for row in rows:
        merged.setdefault(tuple(value for key, value in row.items() if key != "metric"), []).append(
            row["metric"]
        )
    lines = [
        (
            model,
            suite,
            "all" if len(metrics) == every_metric > 1 else "\n".join(metrics),
            state,
            *counts,
            why or "",
        )
        for (model, suite, state, why, *counts), metrics in merged.items()
    ]
    show_table(["model", "suite", "metric", "state", "scored", "n/a", "failed", "missing", "why"], lines)

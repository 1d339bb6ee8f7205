"""What a run would do, as rows and sentences for the CLI and the Dagster UI."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from metric_impl.errors import Failed, Missing, Unscored
from worldatlas_assets.catalog import Entry, Partition
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.planning.pace import duration
from worldatlas_assets.planning.planner import CellState, Planner, Workload, by_partition


def cell_row(planner: Planner, state: CellState) -> dict[str, Any]:
    counts = state.raw.counts if state.raw else None
    statuses = ("scored", "not_applicable", "failed", "missing")
    return {
        **state.cell._asdict(),
        "state": "stale" if state.stale else "retry" if state.needs_run else "current",
        "why": planner.why(state),
        **{status: None if counts is None else counts.get(status, 0) for status in statuses},
    }


def forecast(planner: Planner, states: Sequence[CellState], workload: Workload) -> str:
    open_cells = sum(state.needs_run for state in states)
    if not open_cells:
        return f"All {len(states):,} cells are current."
    start = f"{open_cells:,} of {len(states):,} cells to bring up to date"
    if not workload.to_compute:
        return f"{start}, from stored evidence: no network runs."
    networks = ", ".join(f"{network} on {videos:,}" for network, videos in workload.to_compute.items())
    basis = (
        "at the pace of recent videos"
        if planner.pace.is_measured(workload.to_compute)
        else "on 2 CPU cores, at a guess"
    )
    return f"{start}: {networks} videos, about {duration(planner.pace.seconds(workload.to_compute))} {basis}."


def warnings(planner: Planner, states: Sequence[CellState]) -> Iterator[str]:
    """Problems with the inputs that show without running a network."""
    catalog = planner.catalog
    yield from catalog.warnings()
    stages = planner.registry.stages_of({state.cell.metric for state in states})
    if absent := list(dict.fromkeys(name for stage in stages for name in planner.recipe.absent[stage])):
        yield f"No weights here for {', '.join(absent)}. Get them: worldatlas weights pull {' '.join(absent)}"
    for model in dict.fromkeys(state.cell.model for state in states):
        entries = [entry for suite in catalog.suites for entry in catalog.entries(Partition(model, suite))]
        missing = [entry.video for entry in entries if isinstance(entry.video, Missing)]
        failed = [entry.video for entry in entries if isinstance(entry.video, Failed)]
        unmatched = catalog.unmatched(model)
        if missing and (unmatched or 2 * len(missing) > len(entries)):
            matched = _count_cases(entry for entry in entries if isinstance(entry.video, Prediction))
            share = f"{matched:,} of {_count_cases(entries):,}"
            yield f"{model}: {share} cases have a video. For one: {missing[0]}"
        if unmatched:
            yield f"{model}: {len(unmatched):,} unmatched, such as {', '.join(unmatched[:3])}"
        if failed:
            yield f"{model}: {len(failed):,} cannot be scored. For one: {failed[0]}"
    metrics = dict.fromkeys(state.cell.metric for state in states)
    if masked := [metric for metric in metrics if planner.registry.reads_masks([metric])]:
        filmed = (entry for partition in by_partition(states) for entry in catalog.entries(partition))
        if without := [
            e for e in filmed if isinstance(e.masks, Unscored) and isinstance(e.video, Prediction)
        ]:
            example = f"{without[0].case.sample_id}: {without[0].masks}"
            yield f"{_count_cases(without):,} cases cannot get {' or '.join(masked)}. {example}"


def _count_cases(entries: Iterable[Entry]) -> int:
    return len({(entry.case.suite, entry.case.sample_id) for entry in entries})

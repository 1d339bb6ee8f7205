import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import typer

from metric_impl.devices import check_device
from metric_impl.errors import CannotRun, SettingsError
from metric_impl.measuring import overruled
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, notes, plain, say, warn, workspace_root
from worldatlas_assets.cli.status import announce, survey
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.execution.progress import Progress
from worldatlas_assets.figures import listed, plural
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.planning.status import cell_row
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.publishing.publish import Snapshot

MISREAD = ["unverified_correspondence", "starts_at_other_end", "input_in_a_panel"]


def run(
    workspace: options.Workspace = None,
    model: options.Models = None,
    suite: options.Suites = None,
    metric: options.Metrics = None,
    sample: options.Sample = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Start this many local workers, one a GPU.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Join a standing Dask cluster.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="auto, cpu, cuda or cuda:N. Default: the workspace's.")
    ] = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Also try lasting failures again.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Bring the scores up to date through Dagster, then publish them."""
    if workers and scheduler:
        raise SettingsError("Give --workers or --scheduler, not both.")
    started = time.monotonic()
    planner = Planner(workspace_root(workspace), sample)
    cells = planner.cells(model or (), suite or (), metric or ())
    with Pipeline(planner, device and check_device(device), workers, scheduler) as pipeline:
        if not cells:
            raise CannotRun("There is no model folder, or no case to which these metrics apply.")
        if retry_failed:
            pipeline.reopen_failures(cells)
        states = survey(planner, cells)
        workload = announce(planner, states)
        if any(state.needs_run for state in states) or not Snapshot(planner).is_published():
            from worldatlas_assets.orchestration.launcher import launch

            with Progress(notes, workload.to_compute, planner.pace) as pipeline.progress:
                launch(pipeline, states)
    planner.notice_publication()
    states = planner.plan(cells)
    counts = sum((Counter(state.raw.counts) for state in states if state.raw), Counter[str]())
    computed, reused = pipeline.computed, max(0, workload.needed - pipeline.computed)
    if as_json:
        for state in states:
            emit(cell_row(planner, state))
        emit({"computed": computed, "reused": reused})
    seconds = time.monotonic() - started
    tally = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in counts.most_common())
    say(f"Computed {computed:,}, reused {reused:,}, in {seconds:.0f} s. Rows: {tally or 'none'}.")
    _explain_unscored(planner, cells)
    _report_unused_rates(planner)
    if not counts["scored"]:
        raise CannotRun("Nothing was scored.")


def _explain_unscored(planner: Planner, cells: Sequence[tuple[str, str, str]]) -> None:
    found = _published(
        planner,
        """SELECT count(*), status, reason, min((model, sample_id, message)) FROM scores
           WHERE status != 'scored' AND list_contains(?, [model, suite, metric])
           GROUP BY ALL ORDER BY 1 DESC, 3""",
        list(map(list, cells)),
    )
    for count, status, reason, (model, sample_id, message) in found:
        notes.print(plain(f"  {count:,} {status}, {reason}. {model}, {sample_id}: {message}"), style="dim")
    query = "SELECT DISTINCT model FROM scores WHERE reason IN ? AND model IN ? ORDER BY 1"
    if misread := _published(planner, query, MISREAD, [model for model, _, _ in cells]):
        from worldatlas_assets.planning.mending import mending

        if advice := mending(planner.catalog, (model for (model,) in misread)):
            warn(advice)


def _report_unused_rates(planner: Planner) -> None:
    if stated := {(case.suite, case.sample_id): case.fps for case in planner.catalog.all_cases if case.fps}:
        query = "SELECT model, suite, sample_id, fps FROM videos WHERE concat(read_as) NOT LIKE '%true_fps%'"
        lost = [row[0] for row in _published(planner, query) if overruled(stated.get(row[1:3]), row[3])]
        if lost:
            videos = f"{plural(len(lost), 'video')} of {listed(sorted({*lost}))}"
            message = f"The manifest's fps was not used for {videos}: a file's own rate counts."
            warn(f"{message} To overrule it, set the model's true_fps.")


def _published(planner: Planner, query: str, *parameters: object) -> list[Any]:
    # Somebody's open SQL session must not fail the run.
    with suppress(CannotRun), read_results(planner.root) as connection:
        return connection.execute(query, parameters).fetchall()
    return []

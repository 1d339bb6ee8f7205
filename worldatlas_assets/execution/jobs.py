"""Between the store and a worker: what is there already, what a job needs, and keeping what it made."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from metric_impl.errors import Failed, Unscored
from metric_impl.evidence import Evidence, Outcome
from metric_impl.job import Job
from metric_impl.passes.base import CaseInputs
from metric_impl.recipe import weights_unavailable
from worldatlas_assets.catalog import Entry
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.planning.planner import Planner

FILES_CHANGED = Failed(
    "changed_during_run", "Its files changed while it was scored. Run again.", transient=True
)


def stored(planner: Planner, entry: Entry, stage: str, retry: bool) -> Outcome | None:
    """Without arrays. None where there is something to compute."""
    key = planner.keys.of(entry, stage)
    if isinstance(key, Unscored):
        return key
    outcome = planner.evidence.read(stage, key, arrays=False)
    if outcome is not None and not (retry and isinstance(outcome, Unscored) and outcome.transient):
        return outcome
    absent = planner.recipe.absent[stage]
    return weights_unavailable(absent) if absent else None


def job_for(planner: Planner, entry: Entry, stages: Sequence[str]) -> Job:
    """It also makes whatever those stages need and the store lacks."""
    assert isinstance(entry.video, Prediction)
    wanted, earlier, case = list(stages), {}, entry.case
    for stage in wanted:
        for need in set(planner.registry.stages[stage].needs) - {*wanted}:
            if isinstance(found := planner.evidence.read(need, str(planner.keys.of(entry, need))), Evidence):
                earlier[need] = found
            else:
                wanted.append(need)
    inputs = CaseInputs(
        sample_id=case.sample_id,
        masks=entry.mask_source(),
        input_image=entry.input_path,
        fps=case.fps or None,
        columns={name: case.column(name) for name in planner.registry.columns(wanted)},
    )
    return Job(Path(entry.video.path), tuple(wanted), planner.recipe, inputs, earlier, entry.read_as)


def keep(planner: Planner, entry: Entry, measured: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Stores the outcomes, and returns them without arrays."""
    # Stored under the old content's name, evidence of new content would be wrong for good.
    if not planner.catalog.unchanged(entry):
        measured = dict.fromkeys(measured, FILES_CHANGED)
    measured = {stage: _without_path(outcome, entry) for stage, outcome in measured.items()}
    for stage, outcome in measured.items():
        planner.evidence.write(stage, str(planner.keys.of(entry, stage)), outcome)
    return {s: Evidence(o.facts) if isinstance(o, Evidence) else o for s, o in measured.items()}


def _without_path(outcome: Outcome, entry: Entry) -> Outcome:
    """Evidence is shared by every file of that content, wherever it lies, so it must name none."""
    if isinstance(outcome, Evidence) or not isinstance(entry.video, Prediction):
        return outcome
    message = outcome.message.replace(f"{entry.video.path}/", "").replace(entry.video.path, "the prediction")
    return type(outcome)(outcome.reason, re.sub("^the ", "The ", message), outcome.transient)

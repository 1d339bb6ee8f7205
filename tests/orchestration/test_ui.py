"""Backfills with the real daemon: however it is stopped, the next start finishes the work."""

import os
import signal
from contextlib import ExitStack, suppress
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

import pytest
from distributed import LocalCluster

from metric_impl.errors import CannotRun
from tests.orchestration.support import CHANGE_ONLY, LOOPBACK, Fragile, eventually
from tests.orchestration.ui import serving

WITH_SAM = 'metrics = ["motion_accuracy"]\nmasks.image_size = 256'
# The signal, the moment, how the work is asked for, and what else takes part.
QUICK = [(SIGKILL, "starting", "stale", None), (SIGTERM, "mid-video", "stale", None)]
SLOW = [
    (SIGKILL, "mid-video", "everything", None),
    (SIGTERM, "starting", "stale", None),
    (SIGHUP, "starting", "everything", None),
    (SIGHUP, "mid-video", "stale", "dask"),
    (SIGINT, "starting", "stale", None),
    (SIGINT, "mid-video", "auto_score", "sam"),
]


def wait_for_scores(bench, ui, count):
    def all_is_published():
        with suppress(CannotRun):
            scored = bench.query("SELECT count(*) FROM scores WHERE status = 'scored'") == [(count,)]
            return scored and not ui.runs("QUEUED", "STARTING", "STARTED", "CANCELING")

    eventually(all_is_published, 800)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("number", "moment", "asked", "extra"),
    [*QUICK, *(pytest.param(*case, marks=pytest.mark.slow) for case in SLOW)],
    ids=lambda value: value.name if isinstance(value, signal.Signals) else str(value),
)
def test_the_next_start_finishes_an_interrupted_backfill(
    tmp_path, request, monkeypatch, number, moment, asked, extra
):
    if extra == "sam":
        request.getfixturevalue("sam2_tiny")
    bench = Fragile.make(tmp_path / "a [b] c?d #e 100%41 *", WITH_SAM if extra == "sam" else CHANGE_ONLY)
    bench.doom("slow-case1", "stall")
    with ExitStack() as stack:
        if extra == "dask":
            monkeypatch.setattr(os, "environ", os.environ.copy())  # Nannies write to it.
            cluster = stack.enter_context(LocalCluster(n_workers=1, **LOOPBACK))
            bench.configure(f'scheduler = "{cluster.scheduler_address}"')
        if asked == "auto_score":
            bench.configure("auto_score = true")
        with serving(bench, tmp_path) as ui:
            if asked != "auto_score":
                ui.backfill_everything() if asked == "everything" else ui.backfill_what_is_stale()
            if moment == "starting":
                eventually(lambda: ui.runs("STARTING"))
            else:
                bench.stalled()
            ui.stop(number)
        finished = bench.evidence()
        assert moment == "starting" or finished
        bench.doom("slow-case1", "")
        with serving(bench, tmp_path) as ui:
            wait_for_scores(bench, ui, 8 if extra == "sam" else 4)
    assert finished.items() <= bench.evidence().items()
    assert list(tmp_path.glob("a *")) == [bench.root]


@pytest.mark.slow
def test_the_ui_follows_the_settings_and_a_canceled_backfill_stays_canceled(fragile, tmp_path):
    fragile.run()
    with serving(fragile, tmp_path) as ui:
        fragile.override(CHANGE_ONLY, "flow.max_sid = 3")
        eventually(lambda: "Did you mean 'flow.max_side'?" in ui.terminal.read_text())
        fragile.override('metrics = ["change", "motion_magnitude"]')
        eventually(lambda: "has reloaded" in ui.terminal.read_text())
        assert "motion_magnitude" in str(ui.ask("{ assetNodes { assetKey { path } } }"))

        fragile.film("slow", 1, pan=5)
        fragile.doom("slow-case1", "stall")
        ui.backfill_what_is_stale()
        # The worker may reach that video while the run of the model before it is ending.
        fragile.stalled()
        [part] = eventually(lambda: [run["id"] for run in ui.runs("STARTED") if run["jobName"] == "score"])
        ui.ask("mutation($id: String!) { terminateRun(runId: $id) { __typename } }", id=part)
        eventually(lambda: "backfill_what_is_stale" in str(ui.runs("CANCELED")))

        fragile.doom("slow-case1", "")
        fragile.configure("auto_score = true")
        wait_for_scores(fragile, ui, 8)
        assert len(ui.terminal.read_text().splitlines()) == 5

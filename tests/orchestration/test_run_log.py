"""Holding Dagster's log open changes nothing that the UI reads."""

import uuid

import dagster as dg

from tests.orchestration.support import eventually
from worldatlas_assets.orchestration.instance import open_instance
from worldatlas_assets.orchestration.run_log import RunLog


def test_another_instance_follows_each_run_as_it_goes_and_finds_only_its_events(tmp_path):
    with open_instance(tmp_path) as ours, open_instance(tmp_path) as ui:
        log, seen = RunLog(ours), []
        with log.holding():
            # The second run's file is a copy.
            for name in "first", "second":
                run = dg.DagsterRun("score", str(uuid.uuid4()))
                with log.holding(run.run_id):
                    ours.add_run(run)
                    assert ui.all_logs(run.run_id) == []
                    ui.watch_event_logs(run.run_id, None, lambda event, _: seen.append(event.message))
                    for message in f"{name} begins", f"{name} goes on":
                        ours.report_engine_event(message, run)
                        eventually(lambda message=message: message in seen, 20)
                assert [event.message for event in ui.all_logs(run.run_id)] == seen[-2:]

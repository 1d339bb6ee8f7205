"""A handle on `worldatlas ui`, with its real webserver and daemon."""

import json
import os
import signal
import socket
import urllib.request
from contextlib import contextmanager

import psutil

from tests.orchestration.support import assert_ended, eventually

LOCATION = {"repositoryLocationName": "worldatlas", "repositoryName": "__repository__"}


def as_on_a_terminal():
    """Also when the tests run under nohup."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


class Ui:
    def __init__(self, bench, terminal):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.terminal = terminal
        with terminal.open("w") as file:
            self.process = bench.spawn(
                "ui",
                "--port",
                self.port,
                stdout=file,
                stderr=file,
                start_new_session=True,
                preexec_fn=as_on_a_terminal,
            )

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}/graphql", body, {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request, timeout=300) as response:
            return json.load(response)["data"]

    def wait_until_up(self):
        def dagster_is_up():
            assert self.process.poll() is None, self.terminal.read_text()
            return "Dagster is at" in self.terminal.read_text()

        eventually(dagster_is_up)

    def backfill_what_is_stale(self):
        launch = "mutation($p: ExecutionParams!) { launchRun(executionParams: $p) { __typename } }"
        answer = self.ask(launch, p={"selector": LOCATION | {"jobName": "backfill_what_is_stale"}})
        assert answer["launchRun"]["__typename"] == "LaunchRunSuccess"

    def backfill_everything(self):
        """As Materialize all does, with all partitions chosen."""
        nodes = self.ask("{ assetNodes { assetKey { path } isPartitioned } }")["assetNodes"]
        chosen = {
            "assetSelection": [n["assetKey"] for n in nodes if n["isPartitioned"]],
            "allPartitions": True,
        }
        launch = """mutation($p: LaunchBackfillParams!) {
            launchPartitionBackfill(backfillParams: $p) { __typename } }"""
        assert self.ask(launch, p=chosen)["launchPartitionBackfill"]["__typename"] == "LaunchBackfillSuccess"

    def runs(self, *statuses):
        query = """query($s: [RunStatus!]) {
            runsOrError(filter: {statuses: $s}) { ... on Runs { results { id jobName } } } }"""
        return self.ask(query, s=statuses)["runsOrError"]["results"]

    def stop(self, number):
        """Checks that nothing is left running."""
        processes = psutil.Process(self.process.pid).children(recursive=True)
        # A terminal signals the whole group; `kill` only the command.
        (os.killpg if number in (signal.SIGINT, signal.SIGHUP) else os.kill)(self.process.pid, number)
        assert_ended(processes)
        assert self.process.wait(120) == (-number if number == signal.SIGKILL else 0)
        assert "Traceback" not in self.terminal.read_text()


@contextmanager
def serving(bench, tmp_path):
    ui = Ui(bench, tmp_path / "terminal.txt")
    try:
        ui.wait_until_up()
        yield ui
    finally:
        if ui.process.poll() is None:
            ui.stop(signal.SIGTERM)

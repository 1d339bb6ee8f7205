"""Whatever goes wrong, the published database stays whole and the next run finishes the job."""

import errno
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import dagster as dg
import duckdb
import pytest

from tests.pipeline.suites import MAGNITUDE_ONLY
from worldatlas_assets.orchestration.instance import open_instance

CHANGED = (MAGNITUDE_ONLY, "flow.max_side = 180")
SIGNAL_AT_RENAME = """
import os, re, sys
from worldatlas_assets.cli import main
number, pattern, skip = int(sys.argv.pop(1)), sys.argv.pop(1), int(sys.argv.pop(1))
replace, seen = os.replace, []
def dying(source, target):
    if re.search(pattern, str(target)) and (seen.append(target) or len(seen) > skip):
        os.kill(os.getpid(), number)
    replace(source, target)
os.replace = dying
main()
"""


def assert_consistent(bench):
    assert bench.query("SELECT count(*), count(DISTINCT fingerprint) FROM scores") == [(4, 1)]
    assert bench.query("SELECT count(*) FROM leaderboard WHERE metric = 'overall' AND rank IS NOT NULL") == [
        (2,)
    ]


def assert_finishes(bench, computed):
    assert bench.run() == (computed, 4 - computed)
    assert_consistent(bench)
    assert bench.query("SELECT DISTINCT details->>'$.evaluation_size[0]' FROM scores") == [("180",)]


@pytest.mark.parametrize(
    ("number", "pattern", "skip", "left"),
    [
        (signal.SIGKILL, "evidence/flow", 1, 3),
        (signal.SIGKILL, "receipts/raw", 0, 2),
        (signal.SIGKILL, r"results\.duckdb", 0, 0),
        (signal.SIGKILL, r"published\.json", 0, 0),
        (signal.SIGINT, "evidence/flow", 1, 3),
    ],
)
def test_a_killed_or_interrupted_run_loses_only_the_video_in_flight(scored, number, pattern, skip, left):
    scored.override(*CHANGED)
    command = [
        sys.executable,
        "-c",
        SIGNAL_AT_RENAME,
        str(int(number)),
        pattern,
        str(skip),
        "run",
        "-w",
        scored.root,
    ]
    killed = subprocess.run(command, capture_output=True, text=True)
    assert killed.returncode == (-9 if number == signal.SIGKILL else 130), killed.stderr
    assert "Traceback" not in killed.stderr
    assert_consistent(scored)
    assert_finishes(scored, left)
    assert not list(scored.root.glob(".*partial*"))
    with open_instance(scored.root) as instance:
        assert not instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))


@pytest.mark.parametrize(
    ("full_at", "left"), [("evidence", 4), ("parts", 2), ("revisions", 0), ("scored/\\.", 0)]
)
def test_a_full_disk_stops_the_run_with_a_message(scored, monkeypatch, full_at, left):
    scored.override(*CHANGED)

    def fsync(descriptor):
        if re.search(full_at, str(Path(f"/proc/self/fd/{descriptor}").readlink())):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        result = scored.cli("run")
    assert result.exit_code == 1
    assert "No space left" in result.stderr
    assert not list(scored.root.rglob("*.partial"))
    assert_consistent(scored)
    assert_finishes(scored, left)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:60] + b"\xff" * 8 + b[68:]]
)
def test_damaged_cache_files_are_made_again(scored, damage):
    before = scored.scores()
    victims = [
        next(iter(scored.evidence("flow"))),
        *scored.root.glob("store/parts/*"),
        *scored.root.glob("cache/*.json"),
    ]
    victims += scored.root.glob("store/*.json")
    for path in victims:
        path.write_bytes(damage(path.read_bytes()))
    assert scored.run() == (1, 3)
    assert scored.scores() == before


def test_damaged_pictures_behind_current_scores_are_made_again_on_request(scored):
    path = next(iter(scored.evidence("flow")))
    content = bytearray(path.read_bytes())
    content[content.index(b".npy") + 40] ^= 0xFF
    path.write_bytes(content)
    assert scored.run() == (0, 4)
    assert scored.run("--retry-failed") == (1, 3)
    assert scored.run("--retry-failed") == (0, 4)


def test_a_damaged_database_is_rebuilt(scored):
    before = scored.scores()
    (scored.root / "results.duckdb").write_bytes(b"\0" * 5000)
    assert "Cannot open" in scored.cli("sql", "FROM scores").stderr
    assert scored.run() == (0, 4)
    assert scored.scores() == before


def test_two_runs_at_once_share_the_work(bench):
    runs = [bench.spawn("run", "--json") for _ in range(2)]
    outputs = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert sum(json.loads(out.splitlines()[-1])["computed"] for out, _ in outputs) == 4
    assert_consistent(bench)


def test_a_bad_video_is_a_row_that_is_tried_again_only_on_request(scored):
    scored.video("slow", 0).write_bytes(b"not a video")
    assert scored.run() == (1, 3)
    assert scored.scores()[2][3:] == ("failed", "unreadable_video", None, None)
    assert scored.run() == (0, 4)
    assert scored.run("--retry-failed") == (1, 3)
    assert scored.run() == (0, 4)


def session(bench, read_only):
    """Another process with the database open, which runs each line that it is sent."""
    script = (
        "import duckdb, sys\n"
        f"with duckdb.connect(sys.argv[1], read_only={read_only}) as c:\n"
        "    for line in sys.stdin: print(c.execute(line).fetchall(), flush=True)"
    )
    command = [sys.executable, "-c", script, bench.root / "results.duckdb"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)

    def execute(sql):
        process.stdin.write(sql + "\n")
        return process.stdout.readline().strip()

    return process, execute


def test_an_open_reader_blocks_nothing(scored):
    process, execute = session(scored, read_only=True)
    with process:
        before = execute("SELECT sum(raw) FROM scores")
        scored.override(*CHANGED)
        assert_finishes(scored, 4)
        assert execute("SELECT sum(raw) FROM scores") == before
    assert not (scored.root / "kept").exists()


def test_a_users_tables_survive_publishing_even_from_an_open_session(scored):
    process, execute = session(scored, read_only=False)
    with process:
        execute("CREATE TABLE notes AS SELECT 1 AS n; CREATE VIEW mine AS SELECT count(*) FROM scores")
        execute("CREATE MACRO twice(x) AS 2 * x")
        scored.override(*CHANGED)
        assert_finishes(scored, 4)
        execute("INSERT INTO notes VALUES (2)")
    scored.override(MAGNITUDE_ONLY)
    scored.run()
    assert scored.query("SELECT twice(n), mine.* FROM notes, mine") == [(2, 4)]
    [kept] = (scored.root / "kept").glob("*.duckdb")
    with duckdb.connect(kept) as connection:
        assert connection.execute("FROM notes").fetchall() == [(1,), (2,)]


def test_a_crashed_sessions_log_does_not_spoil_the_new_file(scored):
    process, execute = session(scored, read_only=False)
    with process:
        execute("CREATE TABLE notes AS SELECT 7 AS n")
        process.kill()
    assert (scored.root / "results.duckdb.wal").exists()
    scored.run()
    assert scored.query("FROM notes") == [(7,)]
    assert_consistent(scored)

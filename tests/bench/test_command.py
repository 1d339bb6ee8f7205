import json
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tests.bench.references import FOLDER, needs_references
from worldatlas_assets.cli import cli

TINY = ["--size", "128x120", "--frames", "3", "--device", "cpu", "--json"]
SMALL_SAM = ["--set", "masks.network=sam2_tiny", "--set", "masks.image_size=256"]
LIGHT = [
    *SMALL_SAM,
    "--set",
    "masks.precision=float32",
    "--set",
    "phyfps.resolution=8",
    "--set",
    "phyfps.clip_length=4",
]
LIGHT += ["--set", "tracks.support_count=4", "--set", "tracks.target_count=4"]


@pytest.fixture
def bench(tmp_path):
    """Runs `python -m metric_impl.bench` on a machine without weights."""

    def run(*arguments):
        places = dict.fromkeys(("WORLDATLAS_WEIGHTS", "HF_HUB_CACHE", "XDG_CACHE_HOME"), str(tmp_path))
        command = [sys.executable, "-m", "metric_impl.bench", *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | places, capture_output=True, text=True)
        return done, {row["network"]: row for row in map(json.loads, done.stdout.splitlines())}

    return run


def test_rows_without_a_reference(bench):
    done, rows = bench(*TINY, *SMALL_SAM, "--network", "masks", "--network", "flow", "--instances", "2")
    assert done.returncode == 0, done.stderr
    assert list(rows) == ["flow", "masks"]
    flow = rows["flow"]
    assert min(flow["seconds"], flow["cold_seconds"]) > 0
    assert flow["peak_memory_mb"] > 79
    assert (flow["reference_seconds"], flow["ratio"], flow["parity"]) == (None, None, None)
    assert (flow["weights"], flow["scaled"], flow["frames"], flow["instances"]) == ("generated", False, 3, 2)
    assert (rows["masks"]["seconds"] > 0, rows["masks"]["weights"]) == (True, "generated")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--network", "flwo"], 2, "Did you mean 'flow'?"),
        (["--size", "100x100"], 2, "from 114 to 4096"),
        (["--size", "big"], 2, "as in 1280x720"),
        (["--set", "flow.engine=reference"], 2, "use --reference DIR"),
        (["--device", "tpu"], 2, "Unknown device"),
        (["--reference", "nowhere"], 1, "princeton-vl/SEA-RAFT"),
        ([__file__, "--frames", "9"], 2, "synthetic clip"),
        ([__file__], 1, "cannot be benchmarked"),
        ([*TINY, "--mask", __file__], 1, "cannot be benchmarked"),
    ],
)
def test_refusals_name_the_fix(arguments, status, message):
    result = CliRunner().invoke(cli, ["bench", *arguments])
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


@pytest.mark.slow
@needs_references
def test_both_engines_agree(bench):
    done, rows = bench(*TINY, *LIGHT, "--reference", FOLDER, "--full")
    assert done.returncode == 0, done.stderr
    assert list(rows) == ["flow", "masks", "tracks", "phyfps", "all"]
    timed = [rows[name] for name in ("flow", "masks", "tracks", "phyfps")]
    assert all(row["parity"] and not row["scaled"] for row in timed)
    assert rows["all"]["ratio"] == pytest.approx(
        sum(row["reference_seconds"] for row in timed) / sum(row["seconds"] for row in timed)
    )


@needs_references
def test_a_reference_that_differs_fails_the_run(bench, tmp_path):
    copy = shutil.copytree(FOLDER / "SEA-RAFT", tmp_path / "SEA-RAFT", ignore=shutil.ignore_patterns(".git"))
    config = copy / "config/eval/spring-M.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"iters": 3}))
    done, rows = bench(*TINY, "--network", "flow", "--reference", tmp_path)
    assert (done.returncode, rows["flow"]["parity"]) == (1, False)
    assert "more than the tolerance on flow" in done.stderr

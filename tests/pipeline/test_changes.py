"""Only what changed is computed again, and nothing stale is published."""

import json
import os
import shutil
import time

import cv2
import pytest

from metric_impl import __version__, files
from metric_impl.protocol import load_protocol
from tests.pipeline.suites import MAGNITUDE_ONLY, REDUCED, Bench

RECALIBRATED = "motion_magnitude.calibration.mean = 5.0"


def whys(bench):
    return {
        (row["model"], row["metric"]): row["why"]
        for row in bench.cli("status", "--json").rows[:-1]
        if row["why"]
    }


def test_all_six_metrics_reach_duckdb_and_are_not_official(six):
    found = six.query("SELECT metric, status, official, protocol, count(normalized) FROM scores GROUP BY ALL")
    assert sorted(found) == [
        (metric, "scored", False, "official", 4) for metric in sorted(load_protocol().metrics)
    ]
    assert six.query("SELECT count(*) FROM duckdb_columns() WHERE NOT internal AND comment IS NULL") == [(0,)]


def test_a_second_run_computes_and_writes_nothing(scored):
    assert scored.run() == (0, 4)
    before = (scored.evidence(), (scored.root / "results.duckdb").stat())
    assert scored.run() == (0, 4)
    assert (scored.evidence(), (scored.root / "results.duckdb").stat().st_mtime_ns) == (
        before[0],
        before[1].st_mtime_ns,
    )
    assert [raw for *_, raw, _ in scored.scores()] == pytest.approx([3, 3, 1, 1], rel=0.1)


def test_a_calibration_change_runs_no_network_and_keeps_the_history(scored):
    before = scored.scores()
    scored.override(MAGNITUDE_ONLY, RECALIBRATED)
    assert set(whys(scored).values()) == {"motion_magnitude.calibration.mean: 3.2425 → 5.0"}
    assert "no network runs" in scored.cli("status").stderr
    assert scored.run() == (0, 4)
    shift = 0.5 * (5 - 3.2425) / 3.4505 / (2.7498 + 0.8638)
    assert [row[-1] for row in scored.scores()] == pytest.approx([row[-1] - shift for row in before])
    assert scored.query(
        "SELECT count(*), count(DISTINCT revision), count(DISTINCT fingerprint) FROM score_history"
    ) == [(8, 2, 2)]
    moved = scored.cli("history", "--metric", "overall", "--json").rows
    assert [row["mean_change"] for row in moved] == pytest.approx([-shift] * 2)


def test_a_flow_change_leaves_the_other_networks_alone_and_changing_back_is_free(six):
    before, scores = six.evidence(), six.scores()
    six.override(REDUCED, RECALIBRATED, "flow.max_side = 180")
    assert {metric for _, metric in whys(six)} == {"motion_accuracy", "motion_magnitude"}
    assert six.cli("status", "--json").rows[-1]["to_compute"] == {"flow": 4}
    assert six.run() == (4, 12)
    new = six.evidence().items() - before.items()
    assert sorted(path.parent.parent.name for path, _ in new) == ["contrast"] * 4 + ["flow"] * 4
    assert six.scores() != scores
    six.override(REDUCED, RECALIBRATED)
    assert six.run() == (0, 16)
    assert six.scores() == scores


def test_a_new_calibration_reaches_every_model_at_once(scored):
    scored.override(MAGNITUDE_ONLY, RECALIBRATED)
    scored.run("--model", "slow")
    assert [row["rank"] for row in scored.cli("leaderboard", "--json").rows] == [1, 2]
    assert "It is modified: metrics, motion_magnitude.calibration.mean." in scored.cli("leaderboard").stderr


def test_a_recalibrated_board_beside_overall_says_so(scored):
    scored.configure('boards = ["fair"]')
    scored.override(MAGNITUDE_ONLY, "motion_speed.calibration.mean = 0.5")
    scored.run()
    assert "other workspaces: motion_speed." in scored.cli("leaderboard", "--metric", "fair").stderr


def test_halfway_through_a_change_the_leaderboard_shows_the_gap(scored):
    scored.override(MAGNITUDE_ONLY, "flow.max_side = 180")
    scored.run("--model", "slow")
    assert scored.query("SELECT DISTINCT model FROM scores") == [("slow",)]
    slow, fast = scored.cli("leaderboard", "--json").rows
    assert (slow["rank"], fast["rank"], fast["mean"], fast["coverage"]) == (1, None, None, 0)


def test_a_replaced_video_with_its_old_size_and_time_is_the_only_one_rescored(scored, monkeypatch):
    video, other = scored.video("slow", 0), scored.video("slow", 0).with_name("new.mp4")
    video.rename(other)
    scored.film("slow", 0, pan=4)
    faster = video.read_bytes()
    size = max(len(faster), other.stat().st_size) + 16

    def padded(content):
        return content + (size - len(content)).to_bytes(4) + b"free".ljust(size - len(content) - 4, b"\0")

    video.write_bytes(padded(other.read_bytes()))
    other.unlink()
    monkeypatch.setattr(files, "CLOCK_TICK_NS", 0)  # So that its hash is remembered at once.
    scored.run()
    old = video.stat()
    time.sleep(0.05)
    video.write_bytes(padded(faster))
    os.utime(video, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert (video.stat().st_size, video.stat().st_ino) == (old.st_size, old.st_ino)
    assert whys(scored) == {("slow", "motion_magnitude"): "videos, masks or cases changed"}
    assert scored.run() == (1, 3)
    assert scored.query("SELECT round(raw) FROM scores WHERE model = 'slow' ORDER BY sample_id") == [
        (4,),
        (1,),
    ]


def test_deleted_videos_and_retired_models_leave_the_scores(scored):
    scored.video("slow", 0).unlink()
    shutil.rmtree(scored.root / "predictions" / "fast")
    assert scored.cli("retire", "fast").exit_code == 0
    assert scored.run() == (0, 1)
    assert [row[:5] for row in scored.scores()] == [
        ("slow", "case0", "motion_magnitude", "missing", "no_video"),
        ("slow", "case1", "motion_magnitude", "scored", None),
    ]
    assert scored.scores()[0][5:] == (None, None)


def test_an_unmounted_predictions_folder_wipes_nothing(scored):
    before = scored.scores()
    (scored.root / "predictions").rename(scored.root / "away")
    assert scored.cli("run").exit_code == 1
    (scored.root / "predictions").mkdir()
    assert scored.cli("run").exit_code == 1
    assert scored.scores() == before


def test_a_changed_mask_rescores_its_own_case_only(six):
    shutil.copy(six.root / "masks" / "case0" / "0.png", six.root / "masks" / "case0" / "1.png")
    assert {metric for _, metric in whys(six)} == {"motion_accuracy"}
    assert six.cli("status", "--json").rows[-1]["to_compute"] == {"masks": 2, "flow": 2}


def test_absent_weights_leave_a_gap_that_the_next_run_fills(tmp_path, generated_checkpoints, monkeypatch):
    overrides = f'{REDUCED}\nflow.network = "dis"\nmetrics = ["motion_magnitude", "physical_fps_error"]'
    bench = Bench.make(tmp_path, {"m": {"pan": 1}}, cases=1, protocol="official", overrides=overrides)
    assert bench.run() == (1, 0)
    assert [row[3:5] for row in bench.scores()] == [
        ("scored", None),
        ("not_applicable", "weights_unavailable"),
    ]
    assert not whys(bench)
    monkeypatch.setenv("WORLDATLAS_WEIGHTS", str(generated_checkpoints))
    assert bench.run() == (1, 1)
    assert [row[3] for row in bench.scores()] == ["scored", "scored"]


def test_scores_stay_current_on_a_machine_without_the_weights(six, monkeypatch):
    before = six.scores()
    monkeypatch.delenv("WORLDATLAS_WEIGHTS")
    assert six.run()[0] == 0
    assert six.scores() == before


def test_a_moved_workspace_is_still_current(scored, tmp_path):
    before = scored.scores()
    moved = Bench(scored.root.rename(tmp_path / "elsewhere"))
    assert moved.run() == (0, 4)
    assert moved.scores() == before
    assert all((moved.root / path).exists() for (path,) in moved.query("SELECT path FROM videos"))


def test_unused_evidence_is_deleted_only_on_request(scored):
    scored.override(MAGNITUDE_ONLY, "flow.max_side = 180")
    scored.run()
    assert scored.cli("clean", "--json").rows[0]["files"] == 4
    assert len(scored.evidence("flow")) == 8
    assert scored.cli("clean", "--delete").exit_code == 0
    assert len(scored.evidence("flow")) == 4
    scored.override(MAGNITUDE_ONLY, "flow.max_side = 180", RECALIBRATED)
    assert scored.run() == (0, 4)
    assert scored.query("SELECT count(*) FROM score_history") == [(12,)]


def test_evidence_that_was_lost_or_cleaned_comes_back(scored):
    before = scored.scores()
    next(iter(scored.evidence("flow"))).unlink()
    assert list(whys(scored).values()) == ["the evidence of 1 videos is gone"]
    assert scored.run() == (1, 3)
    scored.override(MAGNITUDE_ONLY, "flow.max_side = 180")
    scored.run()
    assert scored.cli("clean", "--delete").exit_code == 0
    scored.override(MAGNITUDE_ONLY)
    assert scored.run() == (4, 0)
    assert scored.scores() == before


def test_a_sample_is_labelled_and_reused_by_larger_ones_and_by_the_full_run(tmp_path):
    bench = Bench.make(tmp_path, cases=4, frames=2)
    assert bench.run("--sample", 2) == (4, 0)
    assert bench.query("SELECT sample, official FROM protocols WHERE is_current") == [(2, False)]
    assert bench.query("SELECT count(DISTINCT sample_id), count(*) FROM scores") == [(2, 4)]
    assert "sample of 2 cases" in bench.cli("leaderboard").stderr
    assert bench.run("--sample", 3) == (2, 4)
    assert bench.run() == (2, 6)
    assert bench.query("SELECT sample FROM protocols WHERE is_current") == [(None,)]
    assert len(bench.scores()) == 8


def test_the_libraries_behind_the_evidence_are_recorded(scored):
    [(versions,)] = scored.query("SELECT versions FROM protocols")
    assert json.loads(versions).items() >= {"worldatlas": [__version__], "cv2": [cv2.__version__]}.items()

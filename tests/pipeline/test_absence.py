"""Absent is not deleted: only a command that names a thing removes it."""

import shlex
import shutil

import pytest

from metric_impl.inputs.encode import write_h264
from tests.conftest import run_cli
from tests.pipeline.suites import MAGNITUDE_ONLY, SUITE, Bench, scene
from tests.pipeline.test_history import RECALIBRATED
from tests.pipeline.test_imports import report
from worldatlas_assets.publishing.publish import publish

HISTORY = "FROM score_history ORDER BY ALL"
MASK_READER = """
from metric_impl import Calibration, Evidence, Input, Measurement, Metric, Pass, Stage
STAGE = Stage("count", "", reads=[Input.MASKS])
PASSES = [Pass("count", (STAGE,), lambda clip: {"count": Evidence({"n": len(clip.masks.files)})})]
METRICS = [Metric("count", "", "count", lambda facts: Measurement(facts["n"], {}), "", "",
                  calibration=Calibration(anchors=[0.0, 2.0], scores=[0.0, 1.0]))]
"""


def unmount(folder, away):
    folder.rename(away)
    folder.mkdir()
    return lambda: away.rename(folder)


def dangle(path, away):
    path.rename(away)
    path.symlink_to(away.with_name("nowhere"))
    return lambda: (path.unlink(), away.rename(path))


def remove(path, away):
    path.rename(away)
    return lambda: away.rename(path)


@pytest.fixture(scope="module")
def masked_original(tmp_path_factory):
    bench = Bench.make(tmp_path_factory.mktemp("masked"), cases=3, frames=2)
    (bench.root / "inputs").mkdir()
    for row in (rows := bench.manifest()):
        row["path"] = str(
            (bench.root / row["path"]).rename(bench.root / "inputs" / row["path"]).relative_to(bench.root)
        )
    bench.write_manifest(rows)
    (bench.root / "count.py").write_text(MASK_READER)
    bench.configure('plugins = ["count.py"]')
    assert bench.run() == (12, 0)
    return bench


@pytest.fixture
def masked(masked_original, tmp_path):
    return Bench(shutil.copytree(masked_original.root, tmp_path / "masked"))


@pytest.mark.parametrize(
    ("take_away", "place"),
    [
        (unmount, "predictions"),
        (unmount, "predictions/fast"),
        (dangle, "predictions/fast"),
        (remove, "predictions/fast"),
        (dangle, "predictions/fast/image_dynamic"),
        (dangle, "predictions/fast/image_dynamic/case1.mp4"),
        (unmount, "masks"),
        (dangle, "masks/case1"),
        (remove, "inputs"),
    ],
)
def test_no_writer_loses_anything_while_files_are_away(masked, tmp_path, take_away, place):
    history, evidence, board = masked.query(HISTORY), masked.evidence(), masked.query("FROM leaderboard")
    bring_back = take_away(masked.root / place, tmp_path / "away")
    for command in ["run"], ["clean", "--delete"]:
        result = masked.cli(*command)
        assert (result.exit_code, "worldatlas retire" in result.stderr) == (1, True)
    with pytest.raises(Exception, match="are away"):
        publish(masked.root)
    assert masked.cli("import", report(masked, "theirs", ["case0"])).exit_code == 0
    assert [row for row in masked.query(HISTORY) if row[0] != "upstream"] == history
    assert (masked.evidence(), masked.query("FROM leaderboard")) == (evidence, board)
    bring_back()
    assert masked.run() == (0, 12)


@pytest.mark.parametrize(
    ("place", "scored_rows"), [("predictions/fast", 6), ("masks", 6), ("predictions/fast/image_dynamic", 6)]
)
def test_the_printed_remedy_works(masked, place, scored_rows):
    shutil.rmtree(masked.root / place)
    remedy = masked.cli("run").stderr.rpartition("gone for good: worldatlas")[2]
    assert run_cli(*shlex.split(remedy)).exit_code == 0
    assert masked.run()[0] == 0
    assert masked.query("SELECT count(raw) FROM scores") == [(scored_rows,)]


def test_each_remedy_works_alone_and_after_a_sample(masked):
    masked.run("--sample", 1)
    shutil.rmtree(masked.root / "masks")
    shutil.rmtree(masked.root / "predictions" / "fast")
    for _ in range(3):
        remedy = masked.cli("run", "--sample", 1).stderr.rpartition("gone for good: worldatlas")[2]
        if remedy.startswith(" retire"):
            assert run_cli(*shlex.split(remedy)).exit_code == 0
    masked.run("--sample", 1)
    assert masked.query("SELECT model, count(raw) FROM scores GROUP BY 1") == [("slow", 1)]


def test_a_sample_or_another_protocol_does_not_blind_the_guard(masked, tmp_path):
    masked.run("--sample", 1)
    [(sampled,)] = masked.query("SELECT DISTINCT sample_id FROM scores")
    bring_back = dangle(masked.video("fast", int(sampled == "case0")), tmp_path / "away")
    assert "are away" in masked.cli("clean", "--delete").stderr
    bring_back()
    settings = masked.root / "worldatlas.toml"
    with_masks = settings.read_text()
    unmount(masked.root / "masks", tmp_path / "away")
    settings.write_text(with_masks.partition("\n")[2])
    masked.run()
    settings.write_text(with_masks)
    assert "The masks of" in masked.cli("run").stderr


def test_one_new_video_does_not_excuse_the_rest_of_an_empty_mount_point(masked, tmp_path):
    unmount(masked.root / "predictions" / "fast", tmp_path / "away")
    write_h264(masked.root / "predictions" / "fast" / "case0.mp4", scene(0, pan=2), 8)
    assert "are away" in masked.cli("clean", "--delete").stderr


def test_masks_made_for_each_video_are_guarded_too(masked, tmp_path):
    for case, digest in masked.query("SELECT sample_id, sha256 FROM videos"):
        shutil.copytree(masked.root / "masks" / case, masked.root / "masks" / SUITE / case / digest[:16])
    masked.write_manifest([{"sample_id": row["sample_id"], "suite": SUITE} for row in masked.manifest()])
    masked.run()
    assert masked.query("SELECT count(raw) FROM scores") == [(12,)]
    dangle(masked.root / "masks", tmp_path / "away")
    assert "are away" in masked.cli("run").stderr


def test_one_deleted_mask_or_a_renamed_model_is_not_an_absent_disk(masked):
    shutil.rmtree(masked.root / "masks" / "case1")
    (masked.root / "predictions" / "fast").rename(masked.root / "predictions" / "quick")
    assert masked.run() == (0, 10)
    assert masked.query("SELECT model, reason FROM scores WHERE raw IS NULL ORDER BY 1") == [
        ("quick", "missing_masks"),
        ("slow", "missing_masks"),
    ]


@pytest.mark.parametrize("lost", ["store/parts", "store/revisions", "store"])
def test_a_lost_store_is_restored_from_the_database(scored, tmp_path, lost):
    scored.cli("import", report(scored, "theirs", ["case0"]))
    scored.override(MAGNITUDE_ONLY, RECALIBRATED)
    scored.run()
    history = scored.query(HISTORY)
    shutil.rmtree(scored.root / lost)
    scored.run()
    assert scored.query(HISTORY) == history
    (scored.root / "results.duckdb").unlink()
    scored.run()
    assert scored.query(HISTORY) == history


def test_revisions_and_imports_are_retired_by_name_and_stay_so(scored, tmp_path):
    [(first,)] = scored.query("SELECT revision FROM protocols")
    assert "is the current revision" in scored.cli("retire", first).stderr
    assert "Did you mean 'fast'" in scored.cli("retire", "fats").stderr
    scored.cli("import", report(scored, "theirs", ["case0"]))
    scored.override(MAGNITUDE_ONLY, RECALIBRATED)
    scored.run()
    assert scored.cli("retire", "fast").exit_code == 0
    assert scored.query("SELECT count(DISTINCT revision) FROM score_history WHERE model = 'fast'") == [(1,)]
    for name in first, "upstream":
        assert scored.cli("retire", name).exit_code == 0
    scored.run()
    assert scored.query("SELECT DISTINCT model FROM score_history") == [("slow",)]
    assert len(scored.evidence("flow")) == 4


def test_files_that_are_not_ours_stay(bench):
    theirs = {name: bench.root / name for name in ("pairs_manifest.json", ".download.partial")}
    for name, path in theirs.items():
        path.write_text(f'{{"mine": "{name}"}}')
    bench.run()
    bench.cli("clean", "--delete")
    assert all(name in path.read_text() for name, path in theirs.items())

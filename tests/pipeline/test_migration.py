"""Workspaces that the releases stored. Never make these archives again: they stand for what users have."""

import csv
import shutil
from pathlib import Path

import duckdb
import pytest

from tests.inputs.clips import write_clip
from tests.pipeline.suites import Bench
from worldatlas_assets.planning.planner import Planner

KEPT = [
    """SELECT revision, model, suite, sample_id, metric, status, reason, message, raw, normalized,
    fingerprint, details FROM score_history WHERE raw IS NOT NULL ORDER BY ALL""",
    """SELECT revision, level, metric, model, rank, round(mean, 12), round(rank_score, 12),
    round(coverage, 12), scored, failed + missing FROM leaderboard_history ORDER BY ALL""",
    "SELECT revision, is_current, imported, first_published_at, parameters::JSON FROM protocols ORDER BY ALL",
    "SELECT suite, sample_id, input_path, input_sha256, prompt, style FROM cases ORDER BY ALL",
    "SELECT model, sample_id, path, sha256, width, frames, fps, evidence FROM videos ORDER BY ALL",
    "SELECT metric, position, sample_id, gap, high_model, verification FROM pairs ORDER BY ALL",
    "FROM notes",
]
STORED = {
    "listed": ("format_2", "listed"),
    "unlisted": ("format_2", "unlisted"),
    "first": ("format_1_unlisted", ""),
}


def unpack(name, folder):
    archive, inside = STORED[name]
    shutil.unpack_archive(Path(__file__).with_name(f"{archive}.zip"), folder)
    with duckdb.connect(folder / inside / "results.duckdb", read_only=True) as connection:
        return Bench(folder / inside), [connection.execute(query).fetchall() for query in KEPT]


@pytest.mark.parametrize("lost", [None, "predictions", "store", "store/parts", "results.duckdb"])
@pytest.mark.parametrize("name", STORED)
def test_it_opens_whole_and_runs_no_network(tmp_path, name, lost):
    bench, published = unpack(name, tmp_path)
    if lost:
        shutil.move(bench.root / lost, tmp_path / "away")
    if lost != "results.duckdb":
        assert [bench.query(query) for query in KEPT] == published
    if lost == "predictions":
        shutil.move(tmp_path / "away", bench.root / lost)
    if lost != "store":
        assert bench.run()[0] == 0
        assert [bench.query(query) for query in KEPT[:2]] == published[:2]
        assert {row["state"] for row in bench.cli("status", "--json").rows[:-1]} == {"current"}


@pytest.mark.parametrize(
    ("name", "seeds"),
    [
        ("unlisted", {"fox": "2", "owl": "2", "street": "0", "yak": "2"}),
        ("first", dict.fromkeys(["fox", "owl", "yak"], "1")),
    ],
)
def test_the_manifest_is_written_from_what_was_published(tmp_path, name, seeds):
    bench, _ = unpack(name, tmp_path)
    for video in bench.root.glob("predictions/*/owl*"):
        video.unlink()
    assert bench.cli("status").exit_code == 0
    with (bench.root / "manifest.csv").open() as file:
        assert {row["sample_id"]: row["seeds"] for row in csv.DictReader(file)} == seeds


def test_past_revisions_get_a_row_for_each_absent_video(tmp_path):
    bench, _ = unpack("listed", tmp_path)
    absent = (
        "SELECT model, count(*) FROM score_history WHERE status = 'missing' AND metric = 'motion_magnitude'"
    )
    assert bench.query(f"{absent} GROUP BY revision, model ORDER BY 1") == [
        ("c", 4),
        ("c", 4),
        ("x", 1),
        ("y", 2),
        ("z", 1),
    ]


def test_a_users_table_keeps_its_rows_when_a_new_view_takes_its_name(tmp_path):
    bench, _ = unpack("first", tmp_path)
    assert bench.query("FROM my_frame_values") == [(7,)]
    assert bench.query("SELECT DISTINCT series FROM frame_values") == [("pair_medians",)]


def test_a_score_of_an_avi_that_lost_frames_does_not_come_back(tmp_path):
    bench, _ = unpack("first", tmp_path)
    content = write_clip(
        video := bench.root / "predictions/b/yak.avi", codec="mjpeg", pixels="yuvj420p"
    ).read_bytes()
    middle = len(content) * 2 // 3
    video.write_bytes(content[:middle] + bytes(2000) + content[middle + 2000 :])
    planner = Planner(bench.root)
    whole, *_, damaged = planner.keys.all(planner.catalog.partitions[1], "flow")
    planner.evidence.write("flow", damaged, planner.evidence.read("flow", whole))
    (bench.root / "store/format.json").write_text('{"format": 2}')
    bench.run()
    assert bench.query("SELECT reason FROM scores WHERE status <> 'scored'") == [("truncated_video",)]

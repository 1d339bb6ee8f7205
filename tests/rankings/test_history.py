import pytest

from tests.rankings.databases import build, revision
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings.revisions import previous, revisions

TRAJAN = "trajan"


def videos(**hashes):
    return [{"model": model, "sample_id": "case0000", "sha256": digest} for model, digest in hashes.items()]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    old = {"kept": {TRAJAN: [(0.1, 0.5), 0.5]}, "retired": {TRAJAN: [(0.9, 0.9), 0.9]}}
    new = {"kept": {TRAJAN: [(0.2, 0.7), 0.5, 0.5]}, "leader": {TRAJAN: [(1.0, 1.0), 1.0, 1.0]}}
    return build(
        tmp_path_factory.mktemp("history"),
        revision(old, "preview-0", videos=videos(kept="1", retired="2")),
        revision(new, "preview-1", videos=videos(kept="3", leader="4")),
        revision(new, "preview-2", videos=videos(kept="3", leader="4")),
    )


@pytest.fixture
def run(cli, root):
    return lambda *args: cli(*args, "-w", root)


def test_history_names_new_and_gone_models_and_all_else_that_changed(run):
    result = run("history", "preview-0", "preview-1", "--metric", "overall", "--json")
    assert [(row["model"], row["from_rank"], row["to_rank"], row["presence"]) for row in result.rows] == [
        ("leader", None, 1, "new"),
        ("kept", 2, 2, None),
        ("retired", 1, None, "gone"),
    ]
    assert [line.partition(": ")[2] for line in result.stderr.splitlines() if "image_dynamic" in line] == [
        "New models: leader.",
        "Models that are gone: retired.",
        "New cases: case0002.",
        "Added, replaced or removed: 1 video of kept.",
    ]
    assert "image_dynamic:" not in run("history").stderr


def test_the_previous_revision_is_never_a_later_one(root):
    with read_results(root) as connection:
        known = revisions(connection)
    earlier = [previous(known, each.name) for each in known]
    assert [each and each.name for each in earlier] == ["preview-1", "preview-0", None]


def test_score_changes_pairs_each_seed_with_itself(run):
    query = """SELECT seed, round(change, 3) AS change FROM score_changes
        WHERE from_revision = 'preview-0' AND to_revision = 'preview-1' ORDER BY seed"""
    rows = run("sql", query, "--json").rows
    assert [tuple(row.values()) for row in rows] == [("0", 0.1), ("1", 0.2), (None, 0)]

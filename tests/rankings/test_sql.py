import re
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pytest

from tests.rankings.databases import SUITE, build, revision
from worldatlas_assets.publishing import ranking_tables as tables
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.rankings import Scope, load_grid, standings
from worldatlas_assets.rankings.revisions import records
from worldatlas_assets.store.connection import quoted

MANUAL = (Path(__file__).parents[2] / "docs" / "sql.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
OURS = set(re.findall(r"^CREATE \w+ (\w+)", tables.SQL, re.MULTILINE))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng = np.random.default_rng(0)

    def scores():
        metrics = ("motion_accuracy", "motion_magnitude", "trajan")
        return {model: {metric: rng.random(20).tolist() for metric in metrics} for model in "abc"}

    now = scores()
    now["c"]["trajan"][:2] = ["failed", "missing"]
    cases = [
        {"sample_id": f"case{i:04}", "style": "xy"[i % 2], "motion_category": "pqr"[i % 3]} for i in range(20)
    ]
    return build(tmp_path_factory.mktemp("sql"), revision(scores(), "preview-0"), revision(now), cases=cases)


@pytest.fixture(scope="module")
def connection(folder):
    with duckdb.connect() as opened:
        opened.execute(f"ATTACH {quoted(folder / 'results.duckdb')} AS elsewhere (READ_ONLY); USE elsewhere")
        yield opened


@pytest.mark.parametrize(
    ("source", "scope"),
    [
        ("leaderboard", Scope()),
        ("leaderboard_common", Scope(common=True)),
        ("leaderboard_by_style WHERE style = 'y'", Scope(style="y")),
        ("leaderboard_by_category WHERE motion_category = 'q'", Scope(motion_category="q")),
    ],
)
def test_views_hold_what_the_cli_and_app_compute(connection, source, scope):
    rows = records(
        connection.execute(f"SELECT COLUMNS(lambda c: c NOT IN ('style', 'motion_category')) FROM {source}")
    )
    assert rows == [vars(row) for row in standings(load_grid(connection, "preview-1", SUITE), scope)]


def test_means_and_matchups_agree_with_plain_sql(connection):
    means = connection.execute(
        """SELECT abs(mean - avg(normalized)) FROM leaderboard JOIN scores USING (suite, metric, model)
        GROUP BY suite, metric, model, mean"""
    ).fetchall()
    duels = connection.execute(
        """SELECT abs(difference - avg(a.normalized - b.normalized)),
            abs(win_rate - avg((a.normalized > b.normalized)::INT))
        FROM head_to_head AS h JOIN scores AS a USING (metric, model)
        JOIN scores AS b ON (b.metric, b.model, b.sample_id) = (h.metric, opponent, a.sample_id)
        GROUP BY h.metric, h.model, opponent, difference, win_rate"""
    ).fetchall()
    assert (len(means), len(duels)) == (9, 18)
    assert max(np.max(means), np.max(duels)) < 1e-12


def test_views_work_from_outside_their_database(connection):
    outside = connection.cursor()
    assert outside.execute("SELECT current_database()").fetchone() == ("memory",)
    for name in OURS:
        assert outside.execute(f"SELECT count(*) > 0 FROM elsewhere.{name}").fetchone() == (True,), name


def test_everything_is_described_in_the_database_and_in_the_manual(connection):
    comments = connection.execute(
        """SELECT table_name, column_name, comment FROM duckdb_columns()
        UNION ALL SELECT view_name, '', comment FROM duckdb_views()
        UNION ALL SELECT table_name, '', comment FROM duckdb_tables()"""
    ).fetchall()
    assert [row for row in comments if row[0] in OURS and not row[2]] == []
    views = connection.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()
    assert [name for name in OURS.union(*views) if f"`{name}`" not in MANUAL] == []


def test_the_manuals_pandas_example_gives_the_boards_means(connection, folder, tmp_path, monkeypatch):
    shutil.copy(folder / "results.duckdb", tmp_path)
    monkeypatch.chdir(tmp_path)
    [example], names = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), {}
    exec(example, names)
    rows = connection.execute("SELECT suite, model, metric, mean FROM leaderboard WHERE level = 'metric'")
    assert names["means"].stack().to_dict() == pytest.approx({row[:3]: row[3] for row in rows.fetchall()})


def test_the_manuals_queries_give_rows_on_a_scored_workspace(six_metric_workspace):
    assert len(EXAMPLES) >= 10
    with read_results(six_metric_workspace) as results:
        assert [query for query in EXAMPLES if not results.execute(query).fetchall()] == []

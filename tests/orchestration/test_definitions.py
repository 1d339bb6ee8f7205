"""The assets and checks, and what their events tell."""

import json
from urllib.parse import parse_qs, urlsplit

import dagster as dg
import duckdb
import pytest

from metric_impl.evidence import Evidence
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe
from tests.orchestration.support import CHANGE_ONLY, Fragile
from tests.pipeline.suites import SUITE
from worldatlas_assets.orchestration.build import build_definitions
from worldatlas_assets.orchestration.checks import one_fingerprint
from worldatlas_assets.orchestration.instance import open_instance
from worldatlas_assets.store.evidence import EvidenceStore

RAW, CALIBRATED = dg.AssetKey(["raw", "change"]), dg.AssetKey(["calibrated", "change"])


def execute(bench, job, **options):
    with open_instance(bench.root) as instance:
        job = bench.definitions().resolve_job_def(job)
        return job.execute_in_process(instance=instance, raise_on_error=False, **options)


def latest(bench, asset, model=None):
    """The metadata of an asset's last materialization."""
    chosen = dg.AssetRecordsFilter(
        dg.AssetKey.from_coercible(asset), asset_partitions=model and [f"{model}|{SUITE}"]
    )
    with open_instance(bench.root) as instance:
        [record] = instance.fetch_materializations(chosen, limit=1).records
    return {name: value.value for name, value in record.asset_materialization.metadata.items()}


def rows(table):
    return [record.data for record in table.records]


def failure(result):
    [event] = result.get_step_failure_events()
    return event.event_specific_data.user_failure_data.description


def test_the_lineage_is_the_true_one(tmp_path):
    graph = build_definitions(tmp_path, Recipe(load_protocol(), {})).resolve_asset_graph()

    def parents(name):
        return {key.to_user_string() for key in graph.get(dg.AssetKey.from_user_string(name)).parent_keys}

    assert parents("evidence/contrast") == {"videos", "evidence/masks"}
    assert parents("raw/motion_magnitude") == {"evidence/flow"}
    assert parents("raw/physical_fps_error") == parents("raw/physical_fps_pct_error") == {"evidence/phyfps"}
    assert parents("calibrated/trajan") == {"raw/trajan"}
    assert len(parents("results")) == 6
    assert all(node.description and node.group_name != "default" for node in graph.asset_nodes)


def test_a_failed_check_leads_to_the_file_and_its_remedy_and_stays_failed_for_the_whole_asset(fragile):
    fragile.video("fast", 1).write_bytes(b"not a video")
    fragile.run()
    with open_instance(fragile.root) as instance:
        history = instance.event_log_storage.get_asset_check_execution_history
        slow, fast = (record.evaluation for record in history(dg.AssetCheckKey(RAW, "coverage"), 9))
        [whole] = (record.evaluation for record in history(dg.AssetCheckKey(RAW, "every_model_covered"), 1))
    assert (fast.passed, slow.passed, whole.passed) == (False, True, False)
    for check in (fast, whole):
        [row] = rows(check.metadata["offending_cases"])
        assert row["file"] == str(fragile.video("fast", 1))
        assert "Encode it again" in row["message"]
    assert rows(whole.metadata["partitions"]) == [{"model": "fast", "suite": SUITE, "coverage": 0.5}]
    assert [row["file"] for row in rows(latest(fragile, "videos", "slow")["files"])] == [
        str(fragile.video("slow", index)) for index in range(2)
    ]
    results = latest(fragile, "results")
    assert [(row["rank"], row["model"]) for row in rows(results["leaderboard"])] == [
        (1, "slow"),
        (None, "fast"),
    ]
    assert results["dagster/row_count"] == 4
    assert "normalized" in [column.name for column in results["dagster/column_schema"].columns]
    assert not list(fragile.root.glob("dagster/storage/*"))


def test_the_other_checks_name_the_offending_cases(tmp_path):
    bench = Fragile.make(tmp_path / "bench", 'metrics = ["motion_magnitude"]')
    bench.run()
    [(keys,)] = bench.query("SELECT evidence FROM videos WHERE model = 'slow' AND sample_id = 'case1'")
    store, key = EvidenceStore(bench.root), json.loads(keys)["flow"]
    store.write("flow", key, Evidence(store.read("flow", key).facts | {"pair_medians": [-1.0]}))
    bench.video("slow", 0).unlink()
    result = execute(bench, "score", partition_key=dg.MultiPartitionKey({"model": "slow", "suite": SUITE}))
    assert {
        check.check_name: [row["sample_id"] for row in rows(check.metadata["offending_cases"])]
        for check in result.get_asset_check_evaluations()
        if not check.passed and check.asset_key.path[-1] == "motion_magnitude"
    } == {"coverage": ["case0"], "value_range": ["case1"]}

    assert one_fingerprint(bench.root).passed
    with duckdb.connect(bench.root / "results.duckdb") as connection:
        connection.execute("UPDATE history_cells SET fingerprint = 'old' WHERE model = 'slow'")
    assert {row["model"] for row in rows(one_fingerprint(bench.root).metadata["offending_cases"])} == {"slow"}


def test_a_calibration_takes_one_run_and_each_partition_tells_its_own_numbers(tmp_path):
    names = ["a & b", "b|c", "d"]
    bench = Fragile.make(tmp_path / "bench", models={name: {"pan": n + 1} for n, name in enumerate(names)})
    bench.video("d", 0).write_bytes(b"not a video")
    bench.run()
    before = bench.runs()
    bench.override(CHANGE_ONLY, "change.calibration.std = 0.5")
    assert execute(bench, "backfill_what_is_stale").success
    assert [run.job_name for run in bench.runs()[len(before) :]] == [
        "backfill_what_is_stale",
        "score",
        "publish",
    ]
    healthy, broken = latest(bench, CALIBRATED, "a & b"), latest(bench, CALIBRATED, "d")
    assert (healthy["scored"], healthy.get("failed"), broken["scored"], broken["failed"]) == (2, None, 1, 1)
    [(mean,)] = bench.query("SELECT avg(2 * raw) FROM scores WHERE model = 'a & b'")
    assert healthy["mean"] == pytest.approx(mean)
    assert parse_qs(urlsplit(healthy["in_the_app"]).query) == {"model": ["a & b"], "suite": [SUITE]}


def test_the_backfill_takes_only_what_is_stale_logs_its_progress_and_publishes_model_by_model(tmp_path):
    bench = Fragile.make(tmp_path / "bench", models={name: {"pan": n + 1} for n, name in enumerate("abc")})
    bench.run("--model", "b")
    before = bench.runs()
    result = execute(bench, "backfill_what_is_stale")
    launched = [
        (run.job_name, run.tags.get("dagster/partition/model")) for run in bench.runs()[len(before) + 1 :]
    ]
    assert launched == [("score", "a"), ("publish", None), ("score", "c"), ("publish", None)]
    with open_instance(bench.root) as instance:
        log = "\n".join(entry.user_message for entry in instance.all_logs(result.run_id))
    assert "2 of 3 cells to bring up to date: fragile on 4 videos" in log
    assert f"a × {SUITE}: 0 of 2 videos done, about" in log


def test_a_calibrated_asset_runs_no_network(fragile):
    fragile.run("--model", "fast")
    key = dg.MultiPartitionKey({"model": "slow", "suite": SUITE})
    assert "Materialize that first" in failure(
        execute(fragile, "score", partition_key=key, asset_selection=[CALIBRATED])
    )
    assert {name for name, *_ in fragile.seen()} == {"fast-case0", "fast-case1"}


def test_the_resource_places_the_work(fragile):
    def backfill(**config):
        return execute(
            fragile, "backfill_what_is_stale", run_config={"resources": {"scoring": {"config": config}}}
        )

    assert "Unknown device 'gpu'" in failure(backfill(device="gpu"))
    assert backfill(workers=2, device="cpu").success
    assert len({process for _, process, _ in fragile.seen()}) == 2

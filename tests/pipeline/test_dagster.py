"""The definitions, checks and sensor, and the real webserver and daemon."""

import json
import shutil
import time
import urllib.request
from contextlib import suppress

import dagster as dg
import duckdb
import psutil
import pytest

from metric_impl.evidence import Evidence
from tests.pipeline.suites import SUITE
from worldatlas_assets.cli.common import free_port
from worldatlas_assets.orchestration import sensors
from worldatlas_assets.orchestration.build import build_definitions
from worldatlas_assets.orchestration.checks import one_fingerprint
from worldatlas_assets.orchestration.instance import open_instance
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.store.evidence import EvidenceStore


def definitions(bench):
    return build_definitions(bench.root, Planner(bench.root).recipe)


def test_the_lineage_is_the_true_one(six):
    graph = definitions(six).resolve_asset_graph()

    def parents(name):
        return {key.to_user_string() for key in graph.get(dg.AssetKey.from_user_string(name)).parent_keys}

    assert parents("evidence/contrast") == {"videos", "evidence/masks"}
    assert parents("raw/motion_magnitude_raw") == {"evidence/flow"}
    assert (
        parents("raw/physical_fps_error_raw")
        == parents("raw/physical_fps_pct_error_raw")
        == {"evidence/phyfps"}
    )
    assert parents("calibrated/trajan") == {"raw/trajan_raw"}
    assert len(parents("results")) == 6
    assert all(node.description for node in graph.asset_nodes)


def test_checks_name_the_offending_cases(scored):
    scored.video("slow", 0).unlink()
    [(keys,)] = scored.query("SELECT evidence FROM videos WHERE model = 'slow' AND sample_id = 'case1'")
    store, key = EvidenceStore(scored.root), json.loads(keys)["flow"]
    store.write("flow", key, Evidence(store.read("flow", key).facts | {"pair_medians": [-1.0]}))
    with open_instance(scored.root) as instance:
        job = definitions(scored).resolve_job_def("score")
        result = job.execute_in_process(
            instance=instance, partition_key=dg.MultiPartitionKey({"model": "slow", "suite": SUITE})
        )
    offenders = {
        check.check_name: [record.data["sample_id"] for record in check.metadata["offending_cases"].records]
        for check in result.get_asset_check_evaluations()
        if not check.passed
    }
    assert offenders == {"coverage": ["case0"], "value_range": ["case1"]}
    [calibrated] = result.asset_materializations_for_node("calibrated__motion_magnitude")
    assert {"scored", "missing", "mean", "seconds"} <= calibrated.metadata.keys()


def test_the_fingerprint_check_finds_a_foreign_row(scored):
    assert one_fingerprint(scored.root).passed
    with duckdb.connect(scored.root / "results.duckdb") as connection:
        connection.execute("UPDATE history_cells SET fingerprint = 'old' WHERE model = 'slow'")
    records = one_fingerprint(scored.root).metadata["offending_cases"].records
    assert [record.data["model"] for record in records] == ["slow", "slow"]


def test_the_sensor_waits_for_a_copy_registers_the_model_and_scores_only_if_asked(scored, monkeypatch):
    scored.run()
    shutil.copytree(scored.root / "predictions" / "slow", scored.root / "predictions" / "new")
    defs, cursor = definitions(scored), None

    def tick():
        nonlocal cursor
        context = dg.build_sensor_context(instance_ref=instance.get_ref(), cursor=cursor, definitions=defs)
        result = defs.resolve_sensor_def("watch_workspace").evaluate_tick(context)
        cursor = result.cursor
        return [(request.job_name, request.partition_key) for request in result.run_requests]

    with open_instance(scored.root) as instance:
        assert tick() == []
        assert instance.get_dynamic_partitions("model") == ["fast", "slow"]
        monkeypatch.setattr(sensors, "SETTLE_SECONDS", 0)
        assert tick() == []
        assert instance.get_dynamic_partitions("model") == ["fast", "slow", "new"]
        scored.configure("auto_score = true")
        assert tick() == [("score", f"new|{SUITE}")]
        assert tick() == []
        for model in ("new", "fast"):
            shutil.rmtree(scored.root / "predictions" / model)
        assert tick() == [("publish", None)]
        assert instance.get_dynamic_partitions("model") == ["slow"]


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.5)
    pytest.fail(f"{condition.__name__} did not come true")


@pytest.fixture
def graphql(six, tmp_path):
    port = free_port(None, 38300)

    def ask(query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/graphql", body, {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request, timeout=120) as response:
            return json.load(response)["data"]

    with (
        (tmp_path / "ui.log").open("w") as log,
        six.spawn("ui", "--port", port, stdout=log, stderr=log) as server,
    ):
        try:
            eventually(lambda: ask("{ assetNodes { id } }")["assetNodes"])
            yield ask
        finally:
            servers = psutil.Process(server.pid).children(recursive=True)
            server.terminate()
            _, alive = psutil.wait_procs(servers, timeout=60)
            for process in alive:
                process.kill()
    assert not alive


def test_a_backfill_from_the_ui_recomputes_what_changed_and_republishes(six, graphql):
    runs = graphql("{ runsOrError { ... on Runs { results { jobName status } } } }")["runsOrError"]["results"]
    assert {(run["jobName"], run["status"]) for run in runs} >= {("score", "SUCCESS"), ("publish", "SUCCESS")}
    before = six.evidence()
    settings = six.root / "worldatlas.toml"
    settings.write_text(settings.read_text() + "flow.max_side = 180\n")
    graphql('mutation { reloadRepositoryLocation(repositoryLocationName: "worldatlas") { __typename } }')

    def plan_shows_why():
        query = """{ assetNodeOrError(assetKey: {path: ["plan"]}) { ... on AssetNode {
            assetMaterializations(limit: 1) { metadataEntries {
                ... on TableMetadataEntry { table { records } } } } } } }"""
        return "flow.max_side: 1920" in json.dumps(graphql(query))

    eventually(plan_shows_why)
    nodes = graphql("{ assetNodes { assetKey { path } isPartitioned } }")["assetNodes"]
    parameters = {
        "assetSelection": [node["assetKey"] for node in nodes if node["isPartitioned"]],
        "partitionNames": [f"{model}|{SUITE}" for model in ("steady", "drifting")],
    }
    launch = (
        "mutation($p: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $p) { __typename } }"
    )
    assert graphql(launch, p=parameters)["launchPartitionBackfill"]["__typename"] == "LaunchBackfillSuccess"

    def new_scores_are_published():
        return six.query(
            "SELECT count(*), count(*) FILTER ((details->>'$.evaluation_size[0]') = '180') FROM scores"
        ) == [(24, 4)]

    eventually(new_scores_are_published)
    new = six.evidence().items() - before.items()
    assert sorted(path.parent.parent.name for path, _ in new) == ["contrast"] * 4 + ["flow"] * 4

"""The past does not change, and what the last release stored opens whole."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from metric_impl.calibration import Calibration
from metric_impl.parameters import Parameters
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe, WeightIdentity
from tests.pipeline.suites import MAGNITUDE_ONLY, Bench, score_and_publish
from worldatlas_assets.publishing import schema, tables

RECALIBRATED = "motion_magnitude.calibration.mean = 5.0"
FORMAT_1_HISTORY = """SELECT revision, model, suite, sample_id, metric, status, reason, message, raw,
    normalized, official, protocol, fingerprint, details FROM score_history ORDER BY ALL"""
FORMAT_1_TABLES = [
    FORMAT_1_HISTORY,
    "SELECT revision, level, metric, model, rank, mean FROM leaderboard_history ORDER BY ALL",
    "SELECT revision, is_current, imported, first_published_at, parameters::JSON FROM protocols ORDER BY ALL",
    "SELECT suite, sample_id, input_path, input_sha256, prompt, style FROM cases ORDER BY ALL",
    "SELECT model, sample_id, path, sha256, width, frames, fps, evidence FROM videos ORDER BY ALL",
    "SELECT metric, position, sample_id, gap, high_model, verification FROM pairs ORDER BY ALL",
    "FROM notes",
]
# As released. A change here makes every user's stored evidence stale.
FINGERPRINTS = {
    "official": {
        "masks": "5d745620b1f61648cc29aaaf876a0638",
        "flow": "bcdc8b0eca5cd58a97dd767a51f5e90b",
        "contrast": "d4b53cff0b3a0a58657f80ab43bb48b7",
        "tracks": "1c1a234ea7e0c26ebb3ef5c238609ad0",
        "phyfps": "b12a43ce40978ca6dd4bbf2d7d970dae",
        "motion_accuracy": "e8a61c2fcd16b4e8ed5aa38684cb1ef1",
        "motion_magnitude": "c9b3528adc418db702ec7720a26049c1",
        "trajan": "ca9876d72e10cf29e443e0607a12cef9",
        "physical_fps_error": "2706075604b30745f59321841cdeb021",
        "physical_fps_pct_error": "3d9e75c4561aa1a28ccfbedfdae36c71",
        "physical_fps_intra_video_cv": "aa961de10c98d32fba3444acd18503ff",
    },
    "preview": {
        "masks": "9e42a4f115f130ea6edc2456ddac723d",
        "flow": "bafd8d9d8228e5bad7cd81a14b6b4dc6",
        "contrast": "fb3e6b147569c887efe4c0029f98ed83",
        "motion_accuracy": "f23b4e44b1cfaeea6172cbdd6835cd3b",
        "motion_magnitude": "e2710d145ad0a93d0ea274b0f62f62ef",
    },
}


@pytest.mark.parametrize("protocol", FINGERPRINTS)
def test_fingerprints_are_the_released_ones(protocol):
    names = ["sea_raft", "sam2_base_plus", "sam2_tiny", "bootstapir", "track_autoencoder", "chronometer"]
    recipe = Recipe(
        load_protocol(protocol), {name: WeightIdentity(str(n) * 64, True) for n, name in enumerate(names)}
    )
    assert (recipe.stage_fingerprints | recipe.fingerprints).items() >= FINGERPRINTS[protocol].items()


def test_a_new_parameter_decides_nothing_while_it_has_its_default():
    class Before(Parameters):
        side: int

    class After(Before):
        smoothing: int = 0

    assert After(side=3).deciders() == After(side=3, smoothing=0).deciders() == Before(side=3).deciders()
    assert After(side=3, smoothing=1).deciders() != Before(side=3).deciders()


@pytest.fixture
def released(tmp_path):
    """Never make this archive again: it stands for what users have stored."""
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    with duckdb.connect(tmp_path / "results.duckdb", read_only=True) as connection:
        return Bench(tmp_path), [connection.execute(query).fetchall() for query in FORMAT_1_TABLES]


def test_format_1_opens_whole_with_its_videos_away(released):
    bench, published = released
    shutil.rmtree(bench.root / "predictions")
    assert len(published[0]) == 12
    assert [bench.query(query) for query in FORMAT_1_TABLES] == published
    assert bench.query("SELECT format_version FROM workspace") == [(3,)]
    assert bench.query("SELECT count(*) FROM history_rows") == [(8,)]


def test_format_1_computes_nothing(released, monkeypatch):
    bench, published = released
    monkeypatch.setattr("metric_impl.engine.run_job", pytest.fail)
    assert {row["state"] for row in bench.cli("status", "--json").rows[:-1]} == {"current"}
    assert bench.run() == (0, 4)
    assert [bench.query(query) for query in FORMAT_1_TABLES[:2]] == published[:2]
    bench.override(MAGNITUDE_ONLY, "motion_magnitude.calibration.mean = 7.0")
    shutil.rmtree(bench.root / "store" / "receipts")
    assert bench.run() == (0, 4)
    assert bench.query("FROM notes") == [("mine",)]


@pytest.mark.parametrize("lost", ["store/parts", "store/revisions", "results.duckdb"])
def test_format_1_keeps_its_history_if_one_copy_of_it_is_lost(released, lost):
    bench, published = released
    shutil.move(bench.root / lost, bench.root / "gone")
    assert bench.run() == (0, 4)
    assert bench.query(FORMAT_1_HISTORY) == published[0]
    assert bench.query("SELECT DISTINCT style FROM case_history") == [("stylized",)]


def test_a_database_of_format_1_opens_whole_without_its_store(released):
    bench, published = released
    shutil.rmtree(bench.root / "store")
    assert [bench.query(query) for query in FORMAT_1_TABLES] == published


def test_format_1_is_not_upgraded_while_its_database_is_locked(released):
    bench, published = released
    program = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", program, bench.root / "results.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as session:
        session.stdout.readline()
        assert "open for writing" in bench.cli("status").stderr
        session.communicate(b"\n")
    assert [bench.query(query) for query in FORMAT_1_TABLES] == published


def test_a_later_format_is_refused_untouched(scored):
    (scored.root / "store" / "format.json").write_text('{"format": 4}')
    result = scored.cli("run")
    assert (result.exit_code, "newer WorldAtlas" in result.stderr) == (1, True)


def test_going_back_to_a_protocol_keeps_its_revision_as_it_was(scored):
    [(first,)] = scored.query("SELECT revision FROM protocols")
    scored.override(MAGNITUDE_ONLY, RECALIBRATED)
    scored.run()
    scored.override(MAGNITUDE_ONLY)
    scored.run()
    assert scored.query("SELECT revision FROM protocols WHERE is_current") == [(first,)]
    shutil.copytree(scored.root / "predictions" / "slow", scored.root / "predictions" / "new")
    scored.run()
    assert scored.query("SELECT revision FROM protocols WHERE is_current") == [(f"{first}-2",)]
    models = f"SELECT DISTINCT model FROM score_history WHERE revision = '{first}' ORDER BY 1"
    assert scored.query(models) == [("fast",), ("slow",)]
    assert scored.query("SELECT count(*) FROM history_rows") == [(4,)]


def calibrate(mean):
    return lambda bench: bench.override(MAGNITUDE_ONLY, f"motion_magnitude.calibration.mean = {mean}.0")


def restyle(bench):
    bench.write_manifest([row | {"style": row["style"] + "!"} for row in bench.manifest()])


def add_model(bench):
    shutil.copytree(
        bench.root / "predictions" / "slow", bench.root / "predictions" / "new", dirs_exist_ok=True
    )


EDITS = {
    **{f"calibrate {mean}": calibrate(mean) for mean in (1, 2)},
    "first protocol": lambda bench: bench.override(MAGNITUDE_ONLY),
    "restyle": restyle,
    "add model": add_model,
    "drop case": lambda bench: bench.write_manifest(bench.manifest()[:1]),
    "replace video": lambda bench: shutil.copy(bench.video("fast", 0), bench.video("slow", 0)),
    "retire": lambda bench: bench.cli("retire", "fast"),
    "clean": lambda bench: bench.cli("clean", "--delete"),
    "lose parts": lambda bench: shutil.rmtree(bench.root / "store" / "parts"),
}


@settings(max_examples=6)
@given(st.lists(st.sampled_from(list(EDITS)), min_size=4, max_size=6))
@example(["calibrate 1", "add model", "first protocol", "restyle", "calibrate 1", "drop case"])
@example(["calibrate 1", "first protocol", "replace video", "lose parts", "retire"])
def test_no_edits_and_runs_change_a_past_revision(scored_original, edits):
    queries = [
        "FROM score_history WHERE revision = '{}' ORDER BY ALL",
        "FROM case_history WHERE revision = '{}' ORDER BY ALL",
        "FROM leaderboard_history WHERE revision = '{}' ORDER BY ALL",
    ]
    with tempfile.TemporaryDirectory() as folder:
        bench, past = Bench(shutil.copytree(scored_original.root, Path(folder, "bench"))), {}
        for edit in edits:
            [(current,)] = bench.query("SELECT revision FROM protocols WHERE is_current")
            before = [bench.query(query.format(current)) for query in queries]
            EDITS[edit](bench)
            score_and_publish(bench.root)
            if bench.query("SELECT revision FROM protocols WHERE is_current") != [(current,)]:
                past.setdefault(current, before)
            for name, published in past.items():
                assert [bench.query(query.format(name)) for query in queries] == published


numbers = st.floats(-1e3, 1e3)


@given(
    numbers, numbers, st.floats(1e-3, 1e3), numbers, st.floats(1e-3, 1e3), st.floats(0, 1), st.floats(0, 1)
)
def test_sql_calibrates_to_the_same_bit_as_python(database, raw, mean, std, anchor, width, first, second):
    calibration = Calibration(mean=mean, std=std, anchors=[anchor, anchor + width], scores=[first, second])
    database.execute("UPDATE history_rows SET raw = ?", [raw])
    database.execute(
        "UPDATE history_cells SET mean = ?, std = ?, anchor_0 = ?, anchor_1 = ?, score_0 = ?, score_1 = ?",
        [mean, std, *calibration.anchors, first, second],
    )
    assert database.execute("SELECT normalized FROM score_history").fetchall() == [
        (calibration.normalize(raw),)
    ]


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        schema.create(connection, tables.SQL)
        connection.execute(
            "INSERT INTO history_rows (part) VALUES ('p'); INSERT INTO history_cells (part) VALUES ('p')"
        )
        yield connection

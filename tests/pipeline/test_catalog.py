"""Manifests, model folders and settings, as users really have them."""

import json
import shutil
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metric_impl.errors import SettingsError
from metric_impl.files import sha256
from tests.pipeline.suites import SUITE, Bench
from worldatlas_assets.catalog import Catalog, Partition, records
from worldatlas_assets.catalog.manifest import read_manifest
from worldatlas_assets.orchestration.partitions import from_key, to_key
from worldatlas_assets.workspace.settings import Workspace

A, B = (
    '{"sample_id": "007", "suite": "s", "prompt_target": "Un café, 马"}',
    '{"sample_id": "b", "suite": "s", "fps": 7.5}',
)
GEOMETRY = {"type": "resize", "source_size": [192, 128], "output_size": [192, 128], "evidence": "log"}


def read(tmp_path, text, name="m.jsonl", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_manifest(tmp_path / name, {})


def entries(bench, model="slow"):
    return Catalog(Workspace.open(bench.root)).entries(Partition(model, SUITE))


def bind(bench, index, file="evaluation_manifest.jsonl", **changes):
    binding = {
        "sample_id": f"case{index}",
        "source_sha256": sha256(bench.root / f"case{index}.png"),
        "prediction_sha256": sha256(bench.video("slow", index)),
        "predictions_root": "/old/slow",
        "path": f"/old/slow/{SUITE}/case{index}.mp4",
        "evidence": "receipt",
        "conditioning_geometry": GEOMETRY,
    }
    with (bench.root / "predictions" / "slow" / file).open("a") as manifest:
        manifest.write(
            json.dumps({"sample_id": f"case{index}", "prediction_binding": binding | changes}) + "\n"
        )


def with_hashes(bench, **extra):
    bench.write_manifest(
        row | {"source_sha256": sha256(bench.root / row["path"])} | extra for row in bench.manifest()
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.jsonl", f"\ufeff{A}\r\n\r\n  \r\n{B}"),
        ("m.jsonl", f'{A[:-1]}, "extra": [1], "style": ""}}\n\ufeff{B}\n'),
        ("m.csv", 'sample_id,suite,prompt_target,fps\n007,s,"Un café, 马",\nb,s,,7.5\n'),
        (
            "m.CSV",
            "\ufeffMy cases;;\r\n;;\r\nSample ID; Suite;prompt_target;fps;\r\n"
            "007;s;Un café, 马;\r\n;;\r\nb;s;;7.5;\r\n",
        ),
        ("m.tsv", "sample_id\tsuite\tprompt_target\tfps\n007\ts\tUn café, 马\nb\ts\t\t7.5\n"),
    ],
)
def test_manifest_forms_read_like_the_clean_one(tmp_path, name, text):
    clean = read(tmp_path, f"{A}\n{B}\n")
    assert [(case.sample_id, case.prompt_target, case.fps) for case in clean] == [
        ("007", "Un café, 马", None),
        ("b", None, 7.5),
    ]
    assert read(tmp_path, text, name) == clean


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.jsonl", f"{A}\n\n{B[:-1]}\n", r"m.jsonl, line 3: .*whole JSON object"),
        ("m.jsonl", f"{A}\n[{B}]", "line 2: not an object"),
        ("m.jsonl", f'{A}\n{{"sample_id": "c"}}', "line 2: suite: Field required"),
        ("m.jsonl", f"{A}\n{B}\n{A}", "line 3: sample_id '007' is on line 1 too"),
        (
            "m.jsonl",
            f'{A}\n{B[:-1]}, "prediction_stem": "007"}}',
            "line 2: the video name '007' is on line 1",
        ),
        ("m.jsonl", "\n", "has no cases"),
        ("m.csv", "id,suite\na,s", "no header row with a sample_id"),
        ("m.csv", "sample_id,suite,prompt\na,s,one, two", "line 2: 4 cells under 3 columns"),
        ("m.csv", 'sample_id,suite,prompt\na,s,"open\nb,s,x', "line 3: unexpected end"),
    ],
)
def test_a_bad_manifest_names_the_line(tmp_path, name, text, message):
    with pytest.raises(SettingsError, match=message):
        read(tmp_path, text, name)


def test_other_encodings_and_oversized_manifests_are_refused(tmp_path, monkeypatch):
    with pytest.raises(SettingsError, match="Save it as UTF-8"):
        read(tmp_path, A, encoding="utf-16")
    monkeypatch.setattr(records, "MAX_RECORDS", 1)
    with pytest.raises(SettingsError, match="more than 1 records"):
        read(tmp_path, f"{A}\n{B}")
    with (tmp_path / "m.jsonl").open("wb") as sparse:
        sparse.truncate(records.MAX_FILE_BYTES + 1)
    with pytest.raises(SettingsError, match="larger than 1 GiB"):
        read_manifest(tmp_path / "m.jsonl", {})


@pytest.mark.parametrize("old", ["/data/old", "D:\\data\\old"])
def test_one_setting_remaps_another_machines_paths(bench, old):
    expected = entries(bench)[0].masks
    bench.write_manifest(
        row | {key: f"{old}/{row[key]}" for key in ("path", "mask_path")} for row in bench.manifest()
    )
    assert "set remap" in entries(bench)[0].masks.message
    bench.configure(f"remap = {{ '{old}' = '.' }}")
    assert entries(bench)[0].masks == expected


@pytest.mark.parametrize("name", ["case0.MP4", "case0.webm", f"{SUITE}/case0.mov", "case0.gif"])
def test_videos_are_found_by_name_among_clutter(bench, name):
    folder = bench.root / "predictions" / "slow"
    bench.video("slow", 0).rename(bench.root / "elsewhere")
    (folder / name).symlink_to(bench.root / "elsewhere")
    for clutter in ("._case0.mp4", ".DS_Store", "case0.png", "case0.json"):
        (folder / clutter).write_text("clutter")
    assert entries(bench)[0].video.path == str(folder / name)
    assert bench.cli("status", "--json").rows[-1]["unmatched"] == {"fast": [], "slow": []}


def test_two_videos_for_one_case_are_not_settled_silently(bench):
    shutil.copy(bench.video("slow", 0), bench.root / "predictions" / "slow" / "case0.mkv")
    video = entries(bench)[0].video
    assert video.reason == "ambiguous_video"
    assert f"case0.mkv and {SUITE}/case0.mp4" in video.message


def test_when_few_videos_match_it_says_what_was_sought_and_found(bench):
    for index in range(2):
        bench.video("slow", index).rename(bench.video("slow", index).with_name(f"sample_{index}.mp4"))
    notes = bench.cli("status").stderr
    assert f"slow: 0 of 2 cases have a video. For one: The model's folder has no {SUITE}/case0.mp4" in notes
    assert f"slow: 2 unmatched, such as {SUITE}/sample_0.mp4" in notes


def test_sharded_bindings_alone_count_under_their_policy(bench):
    with_hashes(bench, sample_id_policy="source_filename_v1", prediction_stem="unused")
    bind(bench, 0, "evaluation_manifest.shard0.jsonl")
    assert [getattr(entry.video, "reason", entry.geometry) for entry in entries(bench)] == [
        GEOMETRY,
        "no_video",
    ]
    bind(bench, 1, "evaluation_manifest.shard1.jsonl", prediction_sha256="0" * 64)
    assert entries(bench)[1].video.reason == "binding_mismatch"
    bind(bench, 0, "evaluation_manifest.shard1.jsonl", path="other.mp4")
    assert entries(bench)[0].video.reason == "ambiguous_video"


def test_declared_geometry_does_not_outlive_its_video(bench):
    with_hashes(bench)
    bind(bench, 0)
    assert (entries(bench)[0].geometry, entries(bench)[0].verify) == (GEOMETRY, False)
    bench.film("slow", 0, pan=5)
    assert (entries(bench)[0].geometry, entries(bench)[0].verify) == (None, True)


def test_a_bad_evaluation_manifest_fails_its_own_model_only(bench):
    (bench.root / "predictions" / "slow" / "evaluation_manifest.jsonl").write_text("\n{oops")
    assert "evaluation_manifest.jsonl, line 2" in entries(bench)[0].video.message
    assert entries(bench, "fast")[0].video.sha256


def test_an_input_with_another_hash_fails_motion_accuracy_only(bench):
    with_hashes(bench, source_sha256="0" * 64)
    assert entries(bench)[0].masks.reason == "input_mismatch"
    assert entries(bench)[0].video.sha256


def test_without_a_manifest_cases_come_from_the_names(bench, cli, tmp_path):
    for model, form in (("slow", "NFD"), ("fast", "NFC")):
        name = unicodedata.normalize(form, 'l\'été "马".mp4')
        bench.video(model, 1).rename(bench.root / "predictions" / model / name)
    bench.video("fast", 0).unlink()
    assert (
        cli(
            "init", tmp_path / "own", "--predictions", bench.root / "predictions", "--protocol", "preview"
        ).exit_code
        == 0
    )
    own = Bench(tmp_path / "own")
    own.run()
    assert own.query(
        "SELECT suite, sample_id, model, status FROM scores WHERE metric LIKE '%tude' ORDER BY ALL"
    ) == [
        ("default", 'l\'été "马"', "fast", "scored"),
        ("default", 'l\'été "马"', "slow", "scored"),
        (SUITE, "case0", "fast", "missing"),
        (SUITE, "case0", "slow", "scored"),
    ]
    assert [
        (row["model"], row["rank"]) for row in own.cli("leaderboard", "--suite", "default", "--json").rows
    ] == [("fast", 1), ("slow", 2)]


def test_no_name_leads_a_write_outside_the_workspace(tmp_path):
    models = {"a|b, [c]...%7C": {"pan": 1}, "Wan2.2 (14B) 万'": {"pan": 3}}
    bench = Bench.make(tmp_path / "deep" / "it's [1]*", models)
    first, second = bench.manifest()
    bench.write_manifest(
        [first | {"sample_id": "../../../x", "prediction_stem": "case0"}, second | {"suite": "../.."}]
    )
    bench.run()
    assert bench.cli("export").exit_code == 0
    assert bench.query(
        "SELECT model FROM scores WHERE sample_id = '../../../x' AND raw > 0 ORDER BY raw"
    ) == [(m,) for m in models]
    assert [path for path in tmp_path.rglob("*") if not path.is_relative_to(bench.root)] == [
        tmp_path / "deep"
    ]


@given(st.text("ab|,[]%.7C 万", min_size=1), st.text("ab|,[]%.2E", min_size=1))
def test_any_name_survives_as_a_partition_key(model, suite):
    key = to_key(Partition(model, suite))
    assert from_key(key) == (model, suite)
    assert key.count("|") == 1
    assert not any(reserved in key for reserved in (",", "[", "]", "..."))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("protocol =", "protocl ="), "Did you mean 'protocol'"),
        (lambda text: text + '\ndevice = "cpu"', "Move it above the [overrides] line"),
        (lambda text: text + "\nflow.max_side = ", "worldatlas.toml: Invalid value"),
        (lambda text: "", "worldatlas.toml is empty"),
        (lambda text: text.replace("format = 1", "format = 2"), "newer WorldAtlas"),
        (lambda text: 'models.slow.geometry = "centre_crop"\n' + text, "Did you mean 'resize_center_crop'"),
        (lambda text: 'models.slo.geometry = "resize"\n' + text, "Did you mean 'slow'"),
    ],
)
def test_bad_settings_name_the_cause(bench, change, message):
    settings = bench.root / "worldatlas.toml"
    settings.write_text(change(settings.read_text()))
    result = bench.cli("status")
    assert result.exit_code == 2
    assert message in result.stderr


def test_init_ends_with_an_empty_overrides_table_and_never_overwrites(bench, cli, tmp_path):
    arguments = ["init", tmp_path / "new", "--predictions", bench.root / "predictions"]
    assert cli(*arguments, "--manifest", tmp_path / "absent.jsonl").exit_code == 2
    assert "one folder a model" in cli(*arguments[:3], bench.video("slow", 0).parent).stderr
    assert not (tmp_path / "new").exists()
    assert cli(*arguments).exit_code == 0
    assert (tmp_path / "new" / "worldatlas.toml").read_text().endswith("\n[overrides]\n")
    assert "exists already" in cli(*arguments).stderr

"""Manifests as people and spreadsheets save them, and the one that `init` writes."""

import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metric_impl.errors import SettingsError
from tests.catalog.trees import grid
from tests.conftest import run_cli
from worldatlas_assets.catalog.manifest import read_manifest
from worldatlas_assets.starting.writing import write_manifest

IDS = ["001", "=x", "1e5", "3-4", "1.50", "TRUE", "Mar 1", "-a", "'7", "'80s dance", 'a, "b"; c', "马", "12"]


@pytest.mark.parametrize(
    ("written", "fps"),
    [
        ("23,976", 23.976),
        ("30000/1001", 30000 / 1001),
        ("24 fps", 24),
        ("25FPS", 25),
        ("N/A", None),
        ("0/0", None),
    ],
)
def test_a_rate_is_read_as_it_was_typed(tmp_path, written, fps):
    (path := tmp_path / "m.csv").write_text(f"sample_id;suite;fps\na;s;{written}\n")
    assert read_manifest(path, {})[0].fps == fps


@pytest.mark.parametrize("written", ["fast", "24/0", "-24", "inf", "1,234.5"])
def test_a_rate_that_means_nothing_names_its_line(tmp_path, written):
    (path := tmp_path / "m.csv").write_text(f"sample_id;suite;fps\na;s;{written}\n")
    with pytest.raises(SettingsError, match="line 2: fps"):
        read_manifest(path, {})


def test_a_json_array_is_read_and_its_faults_have_lines(tmp_path):
    rows = [{"sample_id": "a", "suite": "s"}, {"sample_id": "b", "suite": "s"}]
    (path := tmp_path / "m.json").write_text("\ufeff\n" + json.dumps(rows, indent=1))
    assert [case.sample_id for case in read_manifest(path, {})] == ["a", "b"]
    path.write_text(json.dumps([*rows, {"sample_id": "c"}], indent=1))
    with pytest.raises(SettingsError, match="line 10: suite: Field required"):
        read_manifest(path, {})


def test_a_workbook_is_refused_with_the_remedy(tmp_path):
    (path := tmp_path / "cases.XLSX").write_bytes(b"PK\x03\x04")
    with pytest.raises(SettingsError, match='Save As, then "CSV UTF-8"'):
        read_manifest(path, {})


@given(st.lists(st.text("'=-01.e:,\" aT", min_size=1).map(str.strip).filter(bool), min_size=1, unique=True))
def test_any_id_reads_back_and_none_is_a_formula(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    write_manifest(path, [{"sample_id": each, "suite": "s"} for each in ids])
    assert [case.sample_id for case in read_manifest(path, {})] == ids
    assert not any(row[0].startswith(("=", "-")) for row in csv.reader(path.read_text().splitlines()))


def test_the_written_manifest_survives_a_spreadsheet_and_takes_more_cases(tree):
    tree.add(*grid("{model}/{case}.mp4", cases=IDS)).start()
    path = tree.root / "manifest.csv"
    header, *rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    assert {"subject", "prompt", "style", "motion_category"} <= set(header)
    assert {row[0] for row in rows if row[0][0] != "'"} == {'a, "b"; c', "马", "12"}
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        edited = ([*row[:2], "a fox", *row[3:], "mine"][::-1] for row in rows)
        csv.writer(file, delimiter=";").writerows([[*header, "Notes"][::-1], *edited])
    before = path.read_bytes()
    tree.add(*grid("{model}/002.mp4"))
    assert "Added 002" in run_cli("init", tree.root, "--add-cases").stderr
    assert path.read_bytes().startswith(before)
    assert tree.found("wan") == {case: f"wan/{case}.mp4" for case in [*IDS, "002"]}
    assert {case.subject for case in tree.catalog().all_cases} == {"a fox", None}


def test_new_cases_join_the_one_suite_of_a_users_manifest(tree):
    tree.add(*grid("{model}/{case}.mp4")).start_with([{"sample_id": "id1", "prediction_stem": "fox"}])
    tree.follow(tree.warnings())
    assert tree.found("wan") == {"s/id1": "wan/fox.mp4", "s/boat": "wan/boat.mp4", "s/kite": "wan/kite.mp4"}


def test_a_backslash_and_too_many_seeds_read_back(tree):
    tree.add(*(f"a\\b/{model}_{seed}.mp4" for model in "xy" for seed in range(1200)), "a\\b/original.png")
    tree.start("--pattern", "{case}/{model}_{seed}.*", "--input", "{case}/original.*")
    [case] = tree.catalog().all_cases
    assert (case.sample_id, case.seeds, case.input_path) == (
        "a\\b",
        1000,
        f"{tree.predictions}/a\\b/original.png",
    )
    assert len(tree.found("x")) == 1200


@pytest.mark.parametrize("images", ["../images", "../images/{case}.jpg"])
@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_list_with_other_columns_works_as_it_is(tree, images, suffix):
    prompts = ["a boat", "a boat, camera pans left", "a fox"]
    rows = [{"Prompt_en": p, "kind": "x", "image_name": f"{p.partition(',')[0]}.jpg"} for p in prompts]
    tree.add(
        *grid("{model}/{case}-{seed}.mp4", cases=prompts, seeds="01"),
        "../images/a boat.jpg",
        "../images/a fox.jpg",
    )
    with (listed := tree.root.with_name(f"prompts.{suffix}")).open("w", newline="") as file:
        json.dump(rows, file) if suffix == "json" else csv.writer(file).writerows(
            [rows[0], *map(dict.values, rows)]
        )
    said = tree.start("--manifest", listed, "--pattern", "{model}/{case}-{seed}.*", "--input", images)
    assert "Input images: 3 of 3" in said
    assert [(case.sample_id, case.shown_prompt, case.input_path) for case in tree.catalog().all_cases] == [
        (row["Prompt_en"], row["Prompt_en"], str(tree.root.with_name("images") / row["image_name"]))
        for row in rows
    ]
    assert len(tree.found("wan")) == 6


def test_a_column_that_cannot_be_guessed_can_be_named(tree):
    (listed := tree.root.with_name("list.csv")).write_text("Key;Name\nq7;fox\n")
    assert "--column sample_id=NAME" in tree.add("wan/owl.mp4").init("--manifest", listed).stderr
    tree.add("wan/fox.mp4").start(
        "--manifest", listed, "--column", "sample_id=Key", "--column", "prediction_stem=Name"
    )
    assert tree.found("wan") == {"q7": "wan/fox.mp4"}


def test_init_says_when_masks_come_first(tree):
    tree.add(*grid("{model}/{case}.mp4"))
    assert "column subject, then worldatlas masks" in tree.start().splitlines()[-1]
    assert (
        run_cli("init", tree.root, "--add-cases").stderr.splitlines()[-1].startswith("Next: worldatlas run")
    )

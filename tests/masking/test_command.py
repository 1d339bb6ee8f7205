"""What `masks` makes, keeps and refuses. Colours stand in for the networks but in the last test."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.mask_meta import check_listing
from metric_impl.inputs.mask_source import MaskSource
from tests.masking.conftest import BALLS, ball, balls, covers
from tests.pipeline.suites import SUITE, Bench
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.manifest import Case
from worldatlas_assets.catalog.masks import Prompt, case_folder
from worldatlas_assets.masking.canvas import Instance, canvases
from worldatlas_assets.masking.maker import Maker
from worldatlas_assets.workspace.settings import Workspace


@pytest.fixture
def by_colour(monkeypatch):
    def instances(self, picture, prompt):
        named = [name for name in BALLS if name in (prompt.text or "")]
        named += [name for name in BALLS for x, y in prompt.points if ball(name)[int(y), int(x)]]
        shown = [name for name in named if np.abs(picture[ball(name)] - np.array(BALLS[name][1])).mean() < 30]
        return [Instance(ball(name), {"phrase": name, "score": 1}) for name in shown]

    monkeypatch.setattr(Maker, "instances", instances)


def masks(bench, *args):
    result = bench.cli("masks", "--json", *args)
    assert result.exit_code == 0, result.stderr
    return result.rows


def statuses(bench, *args):
    return [row["status"] for row in masks(bench, *args)]


def edit_manifest(bench, **values):
    first, *others = bench.manifest()
    bench.write_manifest([first | values, *others])


def found(bench, model="fast"):
    """What a run would use for each case."""
    catalog = Catalog(Workspace.open(bench.root))
    entries = (entry for each in catalog.partitions if each.model == model for entry in catalog.entries(each))
    return [getattr(entry.masks, "reason", None) or entry.masks for entry in entries]


def snapshot(bench):
    return {path: path.stat().st_ino for path in (bench.root / "masks").rglob("*.*")}


def test_masks_are_in_upstreams_format_and_found_with_no_edit_of_the_manifest(studio, by_colour):
    edit_manifest(studio, subject="a red ball; a blue ball", relative_path="dynamic/a.png", mask_count=0)
    assert found(studio) == ["missing_masks"] * 2
    rows = masks(studio)
    assert [[*map(str, each.source.files)] for each in found(studio)] == [row["files"] for row in rows]
    assert all(covers(file, name) for file, name in zip(rows[0]["files"], BALLS, strict=True))
    files = found(studio)[0].source.files
    meta = files[0].with_name("meta.json")
    check_listing(MaskSource(files, meta, relative_path="dynamic/a.png", declared_count=2))
    assert json.loads(meta.read_text())["worldatlas"]["prompt"]["text"] == "a red ball; a blue ball"
    sheet = np.asarray(Image.open(studio.root / "masks" / "contact_sheet.jpg")).astype(int)
    blue_of_first, blue_of_second = sheet[160, 229], sheet[160, 539]
    assert blue_of_first[1] > blue_of_second[1] + 30


def test_only_what_has_changed_is_made_again(studio, by_colour):
    masks(studio)
    before = snapshot(studio)
    assert (statuses(studio), snapshot(studio)) == (["unchanged"] * 2, before)
    edit_manifest(studio, subject="a blue ball")
    assert found(studio)[0] == "masks_outdated"
    assert statuses(studio) == ["made", "unchanged"]
    assert covers(found(studio)[0].source.files[0], "blue")
    Image.fromarray(balls(9)).save(studio.root / "case1.png")
    assert found(studio)[1] == "masks_outdated"
    assert statuses(studio) == ["unchanged", "made"]


def test_a_prompt_from_the_command_line_outlasts_the_subject(studio, by_colour):
    masks(studio, "--text", "red; blue")
    masks(studio, "--case", "case0", "--point", "140,64")
    edit_manifest(studio, subject="the red one")
    assert [(row["status"], len(row["files"])) for row in masks(studio)] == [
        ("unchanged", 1),
        ("unchanged", 2),
    ]
    assert covers(found(studio)[0].source.files[0], "blue")


def test_masks_of_others_and_mended_ones_are_never_overwritten(studio, by_colour):
    (theirs := studio.root / "theirs").mkdir()
    Image.fromarray(ball("blue")).save(theirs / "000.png")
    edit_manifest(studio, mask_path="theirs")
    assert statuses(studio) == ["kept", "made"]
    [ours] = found(studio)[1].source.files
    shutil.copy(theirs / "000.png", ours.with_name("painted.png"))
    assert len(found(studio)[1].source.files) == 2
    result = studio.cli("masks", "--text", "red")
    assert (result.exit_code, "Nothing was changed" in result.stderr) == (1, True)
    assert covers(theirs / "000.png", "blue")
    assert covers(ours.with_name("painted.png"), "blue")


def test_saving_over_the_masks_of_others_keeps_a_copy(studio):
    (theirs := studio.root / "theirs").mkdir()
    Image.fromarray(ball("blue")).save(theirs / "a.png")
    edit_manifest(studio, mask_path="theirs", mask_count=1)
    canvases(Catalog(Workspace.open(studio.root)))[0].save([Instance(ball("red"), {})] * 2, None, {})
    check_listing(found(studio)[0].source)
    assert [covers(file, "red") for file in found(studio)[0].source.files] == [True, True]
    assert covers(theirs / "before_edit_1" / "a.png", "blue")


def test_a_kill_while_saving_leaves_the_old_masks_or_the_new(studio, by_colour, monkeypatch, tmp_path):
    masks(studio, "--text", "red; blue")
    copies = []

    def copying_first(change):
        def changed(*args, **options):
            copies.append(shutil.copytree(studio.root, tmp_path / str(len(copies))))
            return change(*args, **options)

        return changed

    # Each copy is what a kill at that moment would leave.
    with monkeypatch.context() as patch:
        canvas = canvases(Catalog(Workspace.open(studio.root)))[0]
        for name in "replace", "rename", "unlink":
            patch.setattr(os, name, copying_first(getattr(os, name)))
        canvas.save([Instance(ball("blue"), {"phrase": "blue", "score": 1})], Prompt(text="blue"), {})
    seen = set()
    for bench in map(Bench, copies):
        seen.add(shown := tuple(covers(file, "blue") for file in found(bench)[0].source.files))
        [row] = masks(bench, "--case", "case0")
        in_place = sorted(bench.root.glob("masks/*/case0/*.png"))
        assert (row["status"], tuple(covers(file, "blue") for file in in_place)) == ("unchanged", shown)
    assert seen == {(False, True), (True,)}


def test_without_an_input_each_video_has_masks_of_its_own(studio, by_colour, sam2_tiny):
    studio.write_manifest([{"sample_id": "case0", "suite": SUITE, "subject": "a red ball"}])
    write_h264(studio.video("slow", 0), [balls(0, names=["blue"])] * 2, 8)
    assert {row["model"]: row["status"] for row in masks(studio)} == {"fast": "made", "slow": "failed"}
    studio.run()
    query = "SELECT model, status, reason FROM scores WHERE metric = 'motion_accuracy' ORDER BY model"
    assert studio.query(query) == [("fast", "scored", None), ("slow", "failed", "subject_not_found")]
    assert found(studio)[0].own_frame
    studio.video("fast", 1).replace(studio.video("fast", 0))
    assert found(studio) == ["missing_masks"]


def test_a_bad_picture_fails_alone(studio, by_colour):
    (studio.root / "case0.png").write_text("not an image")
    assert statuses(studio) == ["failed", "made"]
    (studio.root / "case0.png").unlink()
    assert statuses(studio) == ["failed", "unchanged"]


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (["--box", "1,2,30,40"], 2, "Add --case"),
        (["--case", "case0", "--box", "1,2,30"], 2, "X0,Y0,X1,Y1"),
        (["--case", "case0", "--box", "30,40,1,2"], 2, "top left"),
        (["--case", "case0", "--box", "0.1,0.2,0.5,0.9"], 2, "fractions"),
        (["--case", "case0", "--point", "nan,2"], 2, "X,Y"),
        (["--case", "case0", "--point", "500,2"], 1, "192×128"),
        (["--case", "cas0"], 2, "Did you mean 'case0'"),
        (["--text", " "], 2, "empty"),
    ],
)
def test_a_wrong_prompt_is_explained(studio, args, code, said):
    result = studio.cli("masks", *args)
    assert (result.exit_code, said in result.stderr) == (code, True), result.stderr


def test_any_id_has_a_folder_of_its_own(tmp_path):
    ids = ["a", "..", "../a", "a/b", "a_b", "a b", ".a", "猫", "猫" * 999, "猫" * 998, "caf\udce9"]
    folders = {case_folder(tmp_path, Case.model_construct(suite="s", sample_id=name)) for name in ids}
    for folder in folders:
        folder.mkdir(parents=True)
    assert len(list((tmp_path / "masks" / "s").iterdir())) == len(ids)


def test_the_networks_mask_what_a_phrase_names(studio, sam2_tiny):
    """Downloads OWL-ViT if it is absent, as it does for a user."""
    [row] = masks(studio, "--case", "case0", "--text", "a blue ball; a giraffe", "--box", "24,38,76,90")
    assert [covers(file, name) for file, name in zip(row["files"], ("blue", "red"), strict=True)] == [
        True
    ] * 2


def test_a_command_that_loaded_the_detector_exits_quietly():
    code = "import metric_impl.networks.detector; from worldatlas_assets.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")

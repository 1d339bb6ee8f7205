"""Which file is a case's video, and which files are nobody's."""

import json
import os
import shutil
from types import SimpleNamespace

import pytest

from metric_impl.files import sha256
from tests.catalog.trees import grid
from tests.conftest import run_cli
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.workspace.settings import Workspace


@pytest.mark.parametrize(
    ("files", "video"),
    [
        (["kite/output.mp4", "kite/input_image.png", "kite/preview.png"], "m/kite/output.mp4"),
        (["kite/output.mp4", "kite/0.png", "kite/1.png", "kite/output.gif"], "m/kite/output.mp4"),
        (["kite/out.mp4", "kite/out-audio.mp4"], "m/kite/out.mp4"),
        (["kite.mp4", "kite/0.png", "kite/1.png", "kite.gif", "kite.png"], "m/kite.mp4"),
        (["kite/0.png", "kite/1.png", "kite.png"], "m/kite"),
        (["kite/a.mp4", "kite/b.mp4"], "ambiguous_video"),
        (["kite.jpg"], "m/kite.jpg"),
    ],
)
def test_pictures_never_stand_in_for_the_video_beside_them(tree, files, video):
    tree.add(*(f"m/{name}" for name in files)).start_with([{"sample_id": "kite"}])
    assert tree.found("m") == {"s/kite": video}


def test_animated_images_are_videos(tree):
    for name in ("m/s/1.webp", "m/s/2.webp", "m/fox.png", "m/kite.webp"):
        tree.animate(name)
    tree.add("m/kite.png", "m/poster.png").start()
    assert tree.found("m") == {
        "fox": "m/fox.png",
        "kite": "m/kite.webp",
        "s/1": "m/s/1.webp",
        "s/2": "m/s/2.webp",
    }


def test_two_suites_do_not_both_take_one_file(tree):
    rows = [{"sample_id": suite + "001", "suite": suite, "prediction_stem": "001"} for suite in "xy"]
    tree.add("m/001.mp4", "m/x/001.mp4").start_with(rows)
    assert tree.found("m") == {"x/x001": "m/x/001.mp4", "y/y001": "ambiguous_video"}


def test_one_case_in_two_suites_needs_one_video(tree):
    tree.add("m/fox.mp4").start_with([{"sample_id": "fox", "suite": suite} for suite in "xy"])
    assert tree.found("m") == {"x/fox": "m/fox.mp4", "y/fox": "m/fox.mp4"}


def test_a_suite_that_nobody_entered_is_named(tree):
    rows = [{"sample_id": "fox", "suite": "day"}, {"sample_id": "owl", "suite": "Day"}]
    assert "No model has a video in the suite Day" in tree.add("m/day/fox.mp4", "m/day/owl.mp4").start_with(
        rows
    )


def test_a_case_may_bear_its_suites_name(tree):
    tree.add("m/s/s.mp4", "m/s/t.mp4").start()
    assert tree.found("m") == {"s/s": "m/s/s.mp4", "s/t": "m/s/t.mp4"}


def test_a_model_is_listed_only_on_the_suites_that_it_entered(tree):
    tree.add("a/day/fox.mp4", "a/night/fox.mp4", "b/day/fox.mp4", "logs/today.txt").start()
    assert tree.catalog().partitions == [("a", "day"), ("a", "night"), ("b", "day")]
    assert "No videos in: logs" in tree.warnings()
    tree.remove("b/day/fox.mp4")
    assert tree.found("b") == {"day/fox": "no_video"}


@pytest.mark.parametrize("options", [(), ("--pattern", "{model}/{case}.*")])
def test_odd_names_are_scored_or_named(tree, options):
    tree.add("m/...and then.mp4", "m/ padded .mp4", "m/line\nbreak.mp4", os.fsdecode(b"m/caf\xe9.mp4"))
    said = tree.start(*options)
    assert tree.found("m") == {"...and then": "m/...and then.mp4", "padded": "m/ padded .mp4"}
    assert r"not UTF-8 text: m/caf\xe9.mp4" in said
    assert "line\nbreak.mp4" in said


def test_a_binding_is_checked_against_the_image_where_the_manifest_has_no_hash(tree):
    tree.add("m/a.mp4", "../fox.png")
    image, geometry = tree.root.with_name("fox.png"), {"type": "resize", "note": 1}
    binding = {"sample_id": "fox", "path": "a.mp4", "evidence": "receipt", "conditioning_geometry": geometry}
    binding |= {"source_sha256": sha256(image), "prediction_sha256": sha256(tree.predictions / "m/a.mp4")}
    row = {
        "sample_id": "fox",
        "path": str(image),
        "sample_id_policy": "source_filename_v1",
        "source_sha256": None,
    }
    (tree.predictions / "m/evaluation_manifest.jsonl").write_text(
        json.dumps(row | {"prediction_binding": binding})
    )
    tree.start_with([row])
    assert tree.found("m") == {"s/fox": "m/a.mp4"}
    assert tree.catalog().entries(tree.catalog().partitions[0])[0].geometry == geometry
    image.write_text("another picture")
    assert tree.found("m") == {"s/fox": "binding_mismatch"}
    image.unlink()
    assert tree.found("m") == {"s/fox": "missing_input"}


def test_links_are_followed_but_not_in_circles_and_a_dangling_one_is_named(tree):
    tree.add("a/fox.mp4", "../disk/fox.mp4")
    for link, target in {"b": "../disk", "a/up": "..", "a/here": ".", "c": "../away", "d": "d"}.items():
        (tree.predictions / link).symlink_to(target)
    assert "lead nowhere: c and d" in tree.start()
    assert (tree.owed(), tree.found("b")) == ({"fox": 1}, {"fox": "b/fox.mp4"})
    tree.configure('retired = ["b", "c", "d"]')
    assert (list(tree.catalog().models), tree.warnings()) == (["a"], "")


def test_a_published_model_may_have_settings_while_it_is_away(tree):
    tree.add("a/fox.mp4", "b/fox.mp4").start("--reference", "b")
    shutil.rmtree(tree.predictions / "b")
    past = SimpleNamespace(models=lambda: ["b"])
    assert list(Catalog(Workspace.open(tree.root), past=past).models) == ["a"]
    assert "Unknown model in worldatlas.toml 'b'" in tree.cli("status").stderr


@pytest.mark.parametrize("options", [(), ("--pattern", "{model}/**/{case}.*")])
@pytest.mark.parametrize("inside", [".", "bench", "runs/first"])
def test_our_own_files_are_never_models(tree, inside, options):
    tree.add(*grid("{model}/{case}.mp4"))
    home = tree.predictions / inside
    assert run_cli("init", home, "--predictions", tree.predictions, *options).exit_code == 0
    ours = ["cache/previews/fox.mp4", "masks/default/fox/0.png", "exports/1/fox.mp4", "reports/fox.mp4"]
    tree.add(*(f"{inside}/{name}" for name in ours), "site/worldatlas_report.json", "site/fox.mp4")
    catalog = Catalog(Workspace.open(home))
    assert (catalog.partitions, catalog.warnings()) == ([("ltx", "default"), ("wan", "default")], [])


@pytest.mark.parametrize(
    ("theirs", "inside", "message"),
    [
        ("wan/notes.txt", "wan", "holds videos"),
        ("wan/notes.txt", "wan/bench", "holds videos"),
        ("masks/fox.mp4", ".", "holds videos"),
        ("store/fox.mp4", ".", "holds store"),
        ("results.duckdb", ".", "holds results.duckdb"),
        ("manifest.csv", ".", "Use it with --manifest"),
    ],
)
def test_init_takes_over_nothing_that_is_not_ours(tree, theirs, inside, message):
    before = sorted(tree.add(*grid("{model}/{case}.mp4"), theirs).predictions.rglob("*"))
    stop = run_cli("init", tree.predictions / inside, "--predictions", tree.predictions)
    assert (stop.exit_code, message in stop.stderr) == (2, True)
    assert sorted(tree.predictions.rglob("*")) == before
    assert (tree.predictions / theirs).read_text() == theirs


def test_a_manifests_images_and_masks_are_no_model(tree):
    tree.add("m/fox.mp4", "inputs/fox.png", "drawn/fox/0.png", "drawn/fox/1.png")
    paths = {
        "path": str(tree.predictions / "inputs/fox.png"),
        "mask_path": str(tree.predictions / "drawn/fox"),
    }
    tree.start_with([{"sample_id": "fox"} | paths])
    assert tree.catalog().partitions == [("m", "s")]
    settings = tree.root / "worldatlas.toml"
    settings.write_text(settings.read_text().replace(str(tree.root.parent), ".."))
    assert tree.catalog().partitions == [("m", "s")]


def test_frames_are_found_in_a_folder_below_the_cases(tree):
    tree.add(*grid("a/{case}/frames/00{seed}.png", seeds="012"), *grid("a/{case}/input_image.png"))
    assert "{model}/{case}/frames.*" in tree.init().stderr
    said = tree.start_with([{"sample_id": case} for case in ("fox", "boat", "kite")])
    assert tree.found("a") == {f"s/{case}": f"a/{case}/frames" for case in ("fox", "boat", "kite")}
    assert "lacks" not in said


@pytest.mark.parametrize("options", [(), ("--pattern", "{model}/{case}.*")])
def test_archives_and_arrays_are_named_with_their_remedy(tree, options):
    said = tree.add("a/c1.mp4", "b/c1.npy", "c.zip", "a/more/d.tar.gz", "a/c2.wmv").start(*options)
    for sentence in "c.zip and a/more/d.tar.gz. Unpack", "b/c1.npy. Save arrays", "a/c2.wmv. Convert":
        assert sentence in said
        assert sentence in tree.cli("status").stderr
    assert len(tree.cli("status", "--json").rows[-1]["left_out"]) == 4
    for target in tree.predictions / "c.zip", tree.predictions:
        assert "Unpack" in run_cli("score", target, "--protocol", "fair", "--metric", "motion_speed").stderr

"""Patterns, and what `init` makes of trees as generators leave them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metric_impl.errors import SettingsError
from tests.catalog.trees import grid
from worldatlas_assets.catalog.pattern import Pattern

CASES = {"fox", "boat", "kite"}


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{case}/{model}[_{seed}].*", "fox/cond_leak.mp4", {"case": "fox", "model": "cond_leak"}),
        ("{case}/{model}[_{seed}].*", "fox/wan2.1.MP4", {"case": "fox", "model": "wan2.1"}),
        ("{case}/{model}[_{seed}].*", "fox/wan_2.1.gif", {"case": "fox", "model": "wan_2.1"}),
        ("{case}/{model}[_{seed}].*", "fox/a_b_07.mp4", {"case": "fox", "model": "a_b", "seed": "07"}),
        ("{case}/{model}_{seed}.*", "fox/a_b_x.mp4", {"case": "fox", "model": "a_b", "seed": "x"}),
        ("{model}/{case}-{seed}.mp4", "m/a hi-fi-3.MP4", {"model": "m", "case": "a hi-fi", "seed": "3"}),
        ("{model}_{case}.*", "m_red_fox.mp4", {"model": "m", "case": "red_fox"}),
        ("{case}_{model}.*", "red_fox_m.mp4", {"model": "m", "case": "red_fox"}),
        ("{model}/{model}_{case}.*", "a_b/a_b_fox.mp4", {"model": "a_b", "case": "fox"}),
        ("{model}/[{suite}/]{case}.*", "m/s/fox.mp4", {"model": "m", "suite": "s", "case": "fox"}),
        ("{model}/**/{case}.*", "m/2026/01/fox.mp4", {"model": "m", "case": "fox"}),
        ("{model}/{case}/out.*", "m/fox/out.final.mp4", {"model": "m", "case": "fox"}),
        (r"{model}/{case} \[*\].*", "m/fox [hd].mp4", {"model": "m", "case": "fox"}),
        ("{model}/{case}.*", "m/s/fox.mp4", None),
    ],
)
def test_a_pattern_splits_a_path(pattern, path, fields):
    assert Pattern(pattern).match(path) == fields


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{modle}/{case}.*", "Did you mean 'model'"),
        ("{case}.*", "needs {model}"),
        ("{model}/[{case}].*", "needs {case}"),
        ("{model}/{case}[_{seed}.*", "never closed"),
        ("{model}/{case.*", "unpaired"),
        ("{model}/{case}" + "[a]" * 6, "5 optional parts"),
    ],
)
def test_a_bad_pattern_names_its_fault(pattern, message):
    with pytest.raises(SettingsError, match=message):
        Pattern(pattern)


@pytest.mark.parametrize(
    ("files", "pattern", "image", "seeds"),
    [
        (grid("{case}/{model}.mp4") + grid("{case}/original.png"), "{case}/{model}.*", "fox/original.png", 1),
        (grid("{case}/{model}_{seed}.mp4", seeds="01"), "{case}/{model}_{seed}.*", None, 2),
        (
            grid("{model}/{case}/video.mp4") + grid("{model}/{case}/input.jpg"),
            "{model}/{case}/video.*",
            "ltx/fox/input.jpg",
            1,
        ),
        (grid("{case}/{model}/output.mp4"), "{case}/{model}/output.*", None, 1),
        (grid("{model}/{case}/{model}{case}.mp4"), "{model}/{case}/*.*", None, 1),
        (grid("{model}/{case}/{seed}.mp4", seeds="012"), "{model}/{case}/{seed}.*", None, 3),
        (grid("{model}/{case}-{seed}.mp4", seeds="01234"), "{model}/{case}-{seed}.*", None, 5),
        (grid("{model}/s/{case}_seed{seed}.mp4", seeds="78"), "{model}/{suite}/{case}_{seed}.*", None, 2),
        (grid("{model}/{case}{seed}.mp4", seeds=("", "_1")), "{model}/{case}[_{seed}].*", None, 2),
        (grid("s/{model}/{case}.mp4"), "{suite}/{model}/{case}.*", None, 1),
        (grid("{model}/{model}_{case}.mp4"), "{model}/{model}_{case}.*", None, 1),
        (grid("{model}/run of {model}/{case}.mp4"), "{model}/**/{case}.*", None, 1),
        (grid("{case}/{model}_{case}.mp4"), "{case}/{model}_{case}.*", None, 1),
        (grid("{model}/{case}_{model}.mp4"), "{model}/{case}_{model}.*", None, 1),
        (grid("{case}_{model}.mp4"), "{case}_{model}.*", None, 1),
        (
            [
                f"{name}_{number:05}{ending}"
                for number, name in enumerate(grid("{model}/{case}"))
                for ending in (".mp4", "-audio.mp4", ".png")
            ],
            "{model}/{case}_{seed}.*",
            None,
            1,
        ),
    ],
)
def test_a_misread_tree_stops_init_with_a_command_that_works(tree, files, pattern, image, seeds):
    stop = tree.add(*files).init()
    assert (stop.exit_code, tree.root.exists()) == (2, False)
    assert f"--pattern '{pattern}' gives 2 models × 3 cases" in stop.stderr
    assert re.search(rf"\n +wan( +{seeds}){{3}}\n", stop.stderr)
    words = tree.follow(stop.stderr)
    assert words[words.index("--pattern") + 1] == pattern
    assert tree.owed() == dict.fromkeys(CASES, seeds)
    catalog = tree.catalog()
    assert list(catalog.models) == ["ltx", "wan"]
    assert all(path.endswith(".mp4") and "audio" not in path for path in tree.found("wan").values())
    assert (len(tree.found("wan")), catalog.unmatched("wan"), catalog.warnings()) == (3 * seeds, [], [])
    assert catalog.all_cases[1].input_path == (image and str(tree.predictions / image))


@pytest.mark.parametrize(
    "files",
    [
        grid("{model}/{case}.mp4", models="ab"),
        grid("{model}/{case}.mp4", models=[f"m{n}" for n in range(9)]),
        grid("{model}/{case}.mp4", models="abcdefgh", cases=["c0", "c1"]),
        grid("{model}/{case}.mp4", models=["good", "weak"], cases=[f"clip_{n}" for n in range(5)]),
        grid("{model}/{case}_000{seed}.mp4", cases=["rigid", "fluid"], seeds="123"),
        grid("{model}/{case}/00{seed}.mp4", cases=["rigid", "fluid", "soft"], seeds="12"),
        grid("{model}/{case}/001.mp4", cases=["day", "night"]),
        grid("{model}/{case}/{seed}.png", seeds="012"),
        ["a/day/fox.mp4", "b/night/boat.mp4"],
    ],
)
def test_a_plain_tree_is_not_doubted(tree, files):
    tree.add(*files).start()
    assert sorted(tree.catalog().models) == sorted({name.split("/")[0] for name in files})


def test_where_names_say_nothing_a_folder_with_an_input_image_is_a_case(tree):
    tree.add(*grid("{case}/{model}.mp4", "ab", "xy"), *grid("{case}/original.png", "ab", "xy"))
    assert "'{case}/{model}.*' --input '{case}/original.*'" in tree.init().stderr


def test_a_doubt_can_be_overruled(tree):
    tree.add(*grid("{model}/{case}_{seed}.mp4", seeds="12"))
    assert "--as-is" in tree.init().stderr
    assert "2 models × 6 cases × 1 seed" in tree.start("--as-is")


def test_models_that_share_no_case_stop_init(tree):
    stop = tree.add("a/fox.mp4", "a/boat.mp4", "b/kite.mp4").init()
    assert "No two models share a case" in stop.stderr
    tree.follow(stop.stderr)
    assert tree.owed() == {"boat": 0, "fox": 0, "kite": 0}


def test_a_pattern_finds_later_models_and_seeds_and_offers_later_cases(tree):
    tree.add(
        *grid("{case}/{model}.mp4"),
        *grid("{case}/original.png"),
        "fox/poster.jpg",
        "fox/wan-audio.mp4",
        "all.mp4",
    )
    said = tree.start("--pattern", "{case}/{model}[_{seed}].*", "--input", "{case}/original.*")
    assert "2 models × 3 cases × 1 seed" in said
    assert "do not match the pattern {case}/{model}[_{seed}].*: all.mp4" in said
    tree.add("fox/svd.mp4", "fox/wan_10.mp4", "fox/wan_9.mp4", "fox/wan_11.png")
    assert tree.found("svd") == {"boat": "no_video", "fox": "fox/svd.mp4", "kite": "no_video"}
    assert list(tree.found("wan")) == ["boat", "fox", "fox/9", "fox/10", "kite"]
    tree.add(*grid("owl/{model}.mp4"), "owl/original.png")
    assert "manifest lacks: owl" in tree.warnings()
    tree.follow(tree.warnings())
    assert tree.found("wan")["owl"] == "owl/wan.mp4"
    assert tree.catalog().all_cases[-1].path == str(tree.predictions / "owl/original.png")
    assert "lacks" not in tree.warnings()


@pytest.mark.parametrize("pattern", ["{case}/{model}", "{case}/{model}.*", "{case}/{model}/*.png"])
def test_a_pattern_finds_folders_of_frames(tree, pattern):
    tree.add(*grid("{case}/{model}/{seed}.png", seeds="012")).start("--pattern", pattern)
    assert tree.found("wan") == {case: f"{case}/wan" for case in CASES}


def test_inputs_may_lie_beside_the_models_or_elsewhere(tree):
    tree.add(*grid("{model}/{case}.mp4"), *grid("../first frames/{case}.jpg"), *grid("inputs/{case}.png"))
    assert "Input images: 3 of 3" in tree.start("--input", "../first frames/{case}.*")
    assert tree.catalog().all_cases[0].input_path == str(tree.root.with_name("first frames") / "boat.jpg")
    other = type(tree)(tree.root.with_name("other"))
    other.start("--input", "inputs/{case}.*")
    assert [model for model, _ in other.catalog().partitions] == ["ltx", "wan"]


def test_a_pattern_that_matches_nothing_shows_what_is_there(tree):
    stop = tree.add("wan/fox.mp4").init("--pattern", "{model}/{case}/video.mp4")
    assert (stop.exit_code, "holds wan/fox.mp4" in stop.stderr, tree.root.exists()) == (2, True, False)


def test_an_input_pattern_that_matches_nothing_stops_init(tree):
    tree.add("wan/fox/video.mp4", "wan/fox/input.png")
    pattern = "--pattern", "{model}/{case}/video.mp4"
    assert "No image matches" in tree.init(*pattern, "--input", "{case}/input.png").stderr
    assert "Input images: 1 of 1" in tree.start(*pattern, "--input", "{model}/{case}/input.png")


def test_a_manifest_that_matches_nothing_gets_a_pattern_too(tree):
    tree.add(*grid("{case}/{model}.mp4")).root.mkdir()
    tree.write_manifest({"sample_id": case, "suite": "s"} for case in CASES)
    tree.follow(tree.init("--manifest", tree.root / "manifest.jsonl").stderr)
    assert tree.found("wan") == {f"s/{case}": f"{case}/wan.mp4" for case in CASES}


def test_only_its_own_files_tell_whether_a_model_is_being_copied(tree):
    tree.add(*grid("{case}/{model}.mp4")).start("--pattern", "{case}/{model}.*")
    before = tree.catalog().models["wan"].files.written_at()
    tree.add("owl/ltx.mp4")
    models = tree.catalog().models
    assert models["wan"].files.written_at() == before
    assert models["ltx"].files.written_at() == (tree.predictions / "owl/ltx.mp4").stat().st_ctime


@pytest.mark.parametrize("options", [(), ("--pattern", "{model}/{case}_*")])
def test_the_manifests_ids_say_where_a_name_splits(tree, options):
    tree.add(*grid("{model}/{case}_view-left_ball_{model}x.mp4", cases=["0001", "0002"])).root.mkdir()
    tree.write_manifest({"sample_id": case, "suite": "s"} for case in ("0001", "0002"))
    result = tree.init("--manifest", tree.root / "manifest.jsonl", *options)
    if not options:
        tree.follow(result.stderr)
    assert tree.found("wan") == {f"s/{n}": f"wan/{n}_view-left_ball_wanx.mp4" for n in ("0001", "0002")}


@given(st.sets(st.text("ab1_", min_size=1, max_size=4), min_size=1), st.text("xy_-", min_size=1))
def test_a_listed_id_is_found_whatever_follows_it(ids, rest):
    pattern = Pattern("{model}/{case}_x*", cases=ids)
    assert [pattern.match(f"m/{case}_x{rest}.mp4")["case"] for case in ids] == list(ids)


def test_a_listed_id_that_ends_in_a_number_is_no_seed():
    pattern = Pattern("{model}/{case}[_{seed}].*", cases=["clip", "clip_1"])
    found = [pattern.match(f"m/{name}.mp4") for name in ("clip_1", "clip_2", "clip_1_2")]
    assert [(each["case"], each.get("seed")) for each in found] == [
        ("clip_1", None),
        ("clip", "2"),
        ("clip_1", "2"),
    ]

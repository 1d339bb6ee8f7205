"""What each model owes: seeds, reference rows and samples."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metric_impl.inputs.encode import write_h264
from tests.catalog.trees import grid
from tests.pipeline.suites import scene
from worldatlas_assets.catalog.manifest import Case
from worldatlas_assets.catalog.sample import sampling_order

SEEDED = "--pattern", "{model}/{case}-{seed}.*"


@pytest.mark.parametrize(
    ("counts", "seeds"),
    [([2, 1], 1), ([1, 0], 0), ([2, 2, 1], 2), ([3, 0, 0], 0), ([2, 2, 1, 1], 1), ([5], 5)],
)
def test_init_asks_for_the_count_that_most_models_reach(tree, counts, seeds):
    for model, count in enumerate(counts):
        tree.add(f"m{model}/owl-0.mp4", *(f"m{model}/fox-{seed}.mp4" for seed in range(count)))
    said = tree.start(*SEEDED)
    assert tree.owed() == {"fox": seeds, "owl": 1}
    assert re.search(rf"cases with {seeds} seeds?: fox", said)
    assert "column seeds" in said
    for model, count in enumerate(counts):
        rows = [path for name, path in tree.found(f"m{model}").items() if name.startswith("fox")]
        assert (len(rows), rows.count("no_video")) == (max(count, seeds), max(0, seeds - count))


def test_a_dropped_case_never_comes_back(tree):
    tree.add(*grid("{model}/{case}.mp4")).start()
    manifest = tree.root / "manifest.csv"
    manifest.write_text("".join(line for line in manifest.read_text().splitlines(True) if "fox" not in line))
    assert "--add-cases" not in tree.warnings()
    tree.add(*grid("{model}/owl.mp4"), "wan/mine.mp4")
    tree.follow(tree.warnings())
    assert tree.owed() == {"boat": 1, "kite": 1, "mine": 0, "owl": 1}
    assert tree.catalog().unmatched("wan") == ["fox.mp4"]


def test_a_workspace_whose_manifest_line_is_gone_gets_another_once(tree):
    tree.add(*grid("{model}/{case}.mp4")).start()
    settings, before = tree.root / "worldatlas.toml", (tree.root / "manifest.csv").read_text()
    settings.write_text(settings.read_text().replace('manifest = "manifest.csv"', ""))
    assert tree.owed() == {"boat": 1, "fox": 1, "kite": 1}
    tree.remove("wan/fox.mp4")
    assert (tree.found("wan")["fox"], (tree.root / "manifest.csv").read_text()) == ("no_video", before)


def test_init_on_an_empty_folder_leads_to_its_first_cases(tree):
    tree.predictions.mkdir()
    assert "--add-cases" in tree.start()
    tree.add(*grid("{model}/{case}.mp4"))
    tree.follow(tree.cli("status").stderr)
    assert tree.owed() == {"boat": 1, "fox": 1, "kite": 1}


def test_the_manifest_remembers_seeds_that_every_model_has_since_lost(tree):
    tree.add(*grid("{model}/{case}-{seed}.mp4", seeds="012")).start(*SEEDED)
    for name in "wan/fox-1.mp4", "ltx/fox-2.mp4":
        tree.remove(name)
    tree.add("wan/kite-3.mp4")
    assert tree.owed() == {"boat": 3, "fox": 3, "kite": 3}
    assert "averaged with the rest: 1 video of wan" in tree.warnings()


@pytest.mark.parametrize("marked", ["by init", "afterwards"])
def test_a_reference_row_owes_nothing_and_its_own_cases_are_owed_by_nobody(tree, marked):
    tree.add(*grid("{model}/{case}.mp4"), "real/street.mp4", "real/park.mp4")
    said = tree.start(*["--reference", "real"] * (marked == "by init"))
    assert tree.owed() == {"boat": 1, "fox": 1, "kite": 1, "park": 0, "street": 0}
    if marked == "afterwards":
        assert 'role = "reference"' in said
        tree.configure('models.real.role = "reference"')
    tree.add("real/fox.mp4")
    assert list(tree.found("real")) == ["fox", "park", "street"]
    assert list(tree.found("wan")) == ["boat", "fox", "kite"]
    catalog = tree.catalog(sample=1)
    assert sorted(case.seeds for case in catalog.suites["default"]) == [0, 1]


def test_a_users_manifest_is_told_of_cases_that_only_a_reference_row_has(tree):
    rows = [{"sample_id": "fox"}, {"sample_id": "street"}, {"sample_id": "park", "seeds": 0}]
    said = tree.add("wan/fox.mp4", "real/street.mp4", "real/park.mp4").start_with(rows, "--reference", "real")
    assert "Only reference rows have street. Give them 0 seeds" in said
    assert tree.found("wan") == {"s/fox": "wan/fox.mp4", "s/street": "no_video"}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([None, "x", "y"])), min_size=1, max_size=40))
def test_every_sample_holds_the_strata_in_proportion(strata):
    cases = [Case(sample_id=str(n), suite="s", style=s, motion_category=c) for n, (s, c) in enumerate(strata)]
    order = sampling_order(cases)
    assert order == sampling_order(cases[::-1])
    assert sorted(order, key=lambda case: int(case.sample_id)) == cases
    for size in range(len(cases)):
        taken = Counter((case.style, case.motion_category) for case in order[:size])
        for stratum, count in Counter(strata).items():
            assert abs(taken[stratum] - size * count / len(cases)) <= 1.5


def test_samples_are_nested_stratified_and_alike_for_every_model(tree):
    rows = [
        {"sample_id": f"c{n:02}", "style": "ab"[n // 10], "motion_category": "xy"[n // 5 % 2]}
        for n in range(20)
    ]
    tree.add(*grid("{model}/{case}.mp4", cases=[row["sample_id"] for row in rows]))
    tree.start_with(rows)
    tree.remove("wan/c00.mp4")
    small, large = (tree.catalog(size).suites["s"] for size in (4, 9))
    assert len({(case.style, case.motion_category) for case in small}) == 4
    assert (len(large), set(small) < set(large)) == (9, True)
    catalog = tree.catalog(9)
    assert [[entry.case for entry in catalog.entries(each)] for each in catalog.partitions] == [large, large]


def test_equal_seeds_give_the_comparison_of_one_seed_and_a_deleted_one_costs(tree):
    for case, speeds in zip("uvw", [(4, 1), (2, 3), (6, 1)], strict=True):
        for model, speed in zip("ab", speeds, strict=True):
            write_h264(tree.predictions / model / f"{case}-0.mp4", scene(0, pan=speed, frames=2), 8)
    tree.start(*SEEDED)
    tree.run()
    once = tree.cli("compare", "a", "b", "--json").rows
    for video in list(tree.predictions.glob("*/*")):
        video.with_stem(video.stem.replace("-0", "-1")).symlink_to(video)
    assert tree.run()[0] == 0
    assert tree.query("SELECT count(*), count(DISTINCT seed) FROM scores") == [(12, 2)]
    assert tree.cli("compare", "a", "b", "--json").rows == once != []
    tree.remove("a/v-1.mp4")
    tree.run()
    assert {row["model"]: row["rank"] for row in tree.cli("leaderboard", "--json").rows} == {
        "a": None,
        "b": 1,
    }

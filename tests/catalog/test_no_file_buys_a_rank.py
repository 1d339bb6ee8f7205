"""What one model hands in changes nothing for another, and withholding never pays. From real files up."""

import math
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from metric_impl.inputs.encode import write_h264
from tests.catalog.trees import Tree
from tests.pipeline.suites import MAGNITUDE_ONLY, scene, score_and_publish

SEEDED = "--pattern", "{case}/{model}[_{seed}].*"
CASES, SPEEDS = ("fox", "owl", "yak"), (1, 2, 3, 5, 7)
LENGTH = """
from metric_impl import Calibration, Measurement, Metric, NotApplicable

def measure(facts):
    if facts["video"]["frames"] < 3:
        raise NotApplicable("too_short", "Use a longer clip.")
    return Measurement(facts["video"]["frames"], {})

SCALE = Calibration(anchors=[0.0, 9.0], scores=[0.0, 1.0])
METRICS = [Metric("length", "Length", "flow", measure, "", "", calibration=SCALE)]
"""


class Race(Tree):
    """Its videos pan at known speeds."""

    def put(self, model, case, seed, speed, frames=2):
        self.withhold(model, case, seed, "nothing")
        write_h264(self.predictions / case / f"{model}_{seed}.mp4", scene(0, pan=speed, frames=frames), 8)

    def enter(self, model, *speeds, frames=2):
        for case in CASES:
            for seed, speed in enumerate(speeds):
                self.put(model, case, seed, speed, frames)
        return self

    def withhold(self, model, case, seed, instead):
        for path in self.predictions.glob(f"{case}/{model}_{seed}.*"):
            path.unlink()
        if instead == "a still":
            Image.fromarray(next(scene(0))).save(self.predictions / case / f"{model}_{seed}.png")
        elif instead != "nothing":
            self.add(
                *(
                    f"{case}/{model}_{seed}.{end}"
                    for end in {"junk": ["mp4"], "two files": ["mp4", "mov"]}[instead]
                )
            )

    def board(self, sample=None):
        score_and_publish(self.root, sample)
        rows = self.query(
            "SELECT model, rank, coverage, mean, rank_score FROM leaderboard WHERE level = 'overall'"
        )
        return {model: (rank or math.inf, figures) for model, rank, *figures in rows}

    def ranks(self, sample=None):
        return {model: rank for model, (rank, _) in self.board(sample).items()}


@pytest.fixture
def race(tmp_path):
    return Race(tmp_path / "bench")


speeds, names = st.sampled_from(SPEEDS), st.sampled_from("abc")
trees = st.dictionaries(
    names, st.lists(st.lists(speeds, min_size=1, max_size=3), min_size=3, max_size=3), min_size=2
)
handed_in = st.lists(
    st.tuples(st.sampled_from([*CASES, "new"]), st.integers(0, 4), speeds), min_size=1, max_size=6
)
replacements = st.lists(st.sampled_from(["nothing", "a still", "junk", "two files"]), min_size=1, max_size=2)


@settings(max_examples=10)
@given(trees, st.sampled_from("abz"), handed_in, replacements)
def test_no_hand_in_changes_another_model_and_no_withholding_raises_a_rank(tree, actor, more, instead):
    with tempfile.TemporaryDirectory() as folder:
        race = Race(Path(folder, "bench"))
        own = {}
        for model, cases in tree.items():
            for case, seeds in zip(CASES, cases, strict=True):
                for seed, speed in enumerate(seeds):
                    race.put(model, case, seed, speed)
                    own |= {(case, seed): speed} if model == actor else {}
        race.start(*SEEDED)
        first = race.board()
        for case, seed, speed in [*more, ("yak", 9, max(SPEEDS))]:
            race.put(actor, case, seed, speed)
            own[case, seed] = speed
        second = race.board()
        # Its slowest videos are those that it would gain most by hiding.
        for (case, seed), how in zip(sorted(own, key=own.get)[:-1], instead, strict=False):
            race.withhold(actor, case, seed, how)
        third = race.board()
        for model in tree.keys() - {actor}:
            assert second[model][1] == pytest.approx(first[model][1])
            assert third[model][1] == pytest.approx(first[model][1])
        assert third[actor][0] >= second[actor][0]
        assert (third[actor][1][2] or 0) <= (second[actor][1][2] or 0) + 1e-12


def test_published_seeds_stay_owed_until_a_command_names_the_model(race):
    race.enter("a", 7).enter("b", 5).start(*SEEDED)
    race.enter("a", 7, 1, 1).enter("b", 5, 5, 5)
    assert race.ranks() == {"a": 2, "b": 1}
    for path in race.predictions.glob("*/a_[12].mp4"):
        path.unlink()
    # Neither a stale cell, a sample nor another revision forgets them.
    race.override(MAGNITUDE_ONLY, "motion_magnitude.calibration.mean = 5.0")
    race.run("--model", "b")
    assert race.ranks(sample=1) == race.ranks() == race.ranks() == {"a": math.inf, "b": 1}
    missing = race.query(
        "SELECT seed, count(*), min(message) FROM scores WHERE status = 'missing' GROUP BY 1 ORDER BY 1"
    )
    assert [(seed, count) for seed, count, _ in missing] == [("1", 3), ("2", 3)]
    assert "`worldatlas retire a --seeds`" in missing[0][2]
    assert race.cli("retire", "a", "--seeds").exit_code == 0
    assert race.ranks() == {"a": 1, "b": 2}


def test_a_lower_number_in_the_manifest_frees_those_who_never_made_more(race):
    race.enter("a", 1, 1).enter("b", 2, 2).enter("c", 7).start(*SEEDED)
    assert race.ranks() == {"a": 2, "b": 1, "c": math.inf}
    manifest = race.root / "manifest.csv"
    manifest.write_text(manifest.read_text().replace(",2\n", ",1\n"))
    assert race.ranks() == {"a": 3, "b": 2, "c": 1}


def test_a_case_with_no_seeds_is_scored_and_enters_no_mean(race, tmp_path):
    race.enter("a", 1).enter("b", 2).put("a", "mine", 0, 7)
    race.start(*SEEDED)
    board = race.board()
    [(mine, usual)] = race.query("SELECT max(normalized), min(normalized) FROM scores WHERE model = 'a'")
    assert (board["a"], mine > board["b"][1][1]) == ((2, pytest.approx([1, usual, usual])), True)
    race.cli("export", tmp_path / "out")
    assert f"a,{usual:.4f}".rstrip("0") in (tmp_path / "out/reports/a/leaderboard.csv").read_text()
    race.cli("import", tmp_path / "out/reports")
    imported = race.cli("leaderboard", "--protocol", "upstream", "--json").rows
    assert [(row["model"], row["mean"]) for row in imported][1] == ("a", pytest.approx(usual))


def test_a_metric_that_only_a_newcomer_has_counts_once_all_have_it(race):
    race.enter("a", 1).enter("b", 2).start(*SEEDED)
    (race.root / "length.py").write_text(LENGTH)
    race.configure('plugins = ["length.py"]')
    race.override('metrics = ["motion_magnitude", "length"]')
    before, left_out = race.board(), "SELECT DISTINCT left_out FROM leaderboard WHERE level = 'overall'"
    after = race.enter("z", 1, frames=3).board()
    assert ([after[model][1] for model in "ab"], race.query(left_out)) == (
        [before[model][1] for model in "ab"],
        [("length",)],
    )
    race.enter("a", 1, frames=3).enter("b", 2, frames=3).board()
    assert race.query(left_out) == [(None,)]
    assert race.enter("b", 7).ranks()["b"] == math.inf


def test_the_first_folder_gives_true_counts(race):
    race.enter("a", 1, 1).enter("b", 2, 2).enter("c", 3, 3).enter("d", 5, 5)
    race.withhold("c", "fox", 1, "nothing")
    race.withhold("c", "owl", 0, "junk")
    shutil.copy(race.predictions / "yak/d_0.mp4", race.predictions / "yak/d_2.mp4")
    race.start(*SEEDED)
    assert race.ranks() == {"a": 3, "b": 2, "c": math.inf, "d": 1}
    assert race.query(
        "SELECT DISTINCT unranked_because, scored, failed, missing FROM leaderboard WHERE model = 'c'"
    ) == [
        (
            "motion_magnitude failed on 1 of its 6 videos (unreadable_video) and 1 more is absent, "
            "so coverage is 66.6 %, under 95 %",
            4,
            1,
            1,
        )
    ]
    [row] = race.cli("status", "--model", "c", "--json").rows[:-1]
    assert (row["state"], row["scored"], row["failed"], row["missing"]) == ("current", 4, 1, 1)

"""Leaderboard, Compare, Health and Metrics."""

import re

from hypothesis import given
from hypothesis import strategies as st

from tests.app.reading import View
from tests.app.workspaces import (
    ABSENT,
    BROKEN,
    CASES,
    CHECKPOINTS,
    FOOTAGE,
    FROZEN,
    LEADER,
    NEWCOMER,
    OLD,
    SECOND,
    SEEDED,
    UNMASKED,
    WAITING,
)
from tests.rankings.databases import STALE, build, revision
from worldatlas_app.charts import MAX_TICKS, Axis
from worldatlas_app.controls import shortened


def row_of(rows, model):
    [row] = (row for row in rows if f"{row['Model']} ".startswith(f"{model} "))
    return row


def test_the_board_gives_ranges_weights_and_counts_in_cases(full):
    view = View(full, "leaderboard")
    rows = view.table("Rank")
    assert [row["Rank"] for row in rows[:4]] == ["1 ≈ 1–3", "2 ≈ 1–3", "3 ≈ 1–3", "4"]
    assert {"Motion accuracy weight 50 %", "Physical FPS error score weight 10 %"} <= rows[0].keys()
    assert "Motion accuracy is half of Overall" in view.text
    assert "n = 9, 30 missing" in row_of(rows, ABSENT)["Coverage"]
    assert re.match(r"100 % n = 39, 1 N/A.* 1 frozen", row_of(rows, LEADER)["Coverage"])
    assert (rows[-1]["Rank"], rows[-1]["Model"]) == ("ref", f"{FOOTAGE} Reference, not ranked")


def test_the_fair_rank_stands_beside_the_overall_rank(full):
    overall, fair = (View(full, "leaderboard", metric=name).table("Rank") for name in ("overall", "fair"))
    winner = fair[0]["Model"].partition(" 64×48")[0]
    assert row_of(overall, winner)["Fair rank"].split()[0] == "1"
    assert int(row_of(overall, winner)["Rank"].split()[0]) > 20


def test_a_metric_board_says_which_way_its_raw_values_run(full):
    view = View(full, "leaderboard", metric="physical_fps_error")
    first = view.table("Rank")[0]
    score, raw = float(first["Physical FPS error score"].split()[0]), first["Raw mean"]
    assert raw.endswith(" frames per second")
    assert abs(float(raw.split()[0]) - (1 - score)) < 0.001
    assert "Lower raw values (frames per second) earn higher scores" in view.text


def test_leads_over_the_median_separate_the_models(full):
    rows = View(full, "leaderboard").table("Scores per case")
    leads = [float(row["TRAJAN"]) for row in rows]
    assert len(rows) == 29
    assert (max(leads) > 0.2, sorted(leads)[14], min(leads) < -0.1) == (True, 0, True)
    by_category = View(full, "leaderboard", metric="trajan").table("Scores per case")
    assert list(by_category[0])[2:] == ["articulated", "fluid", "rigid"]


def test_seeds_samples_and_unlike_formats_are_told(full, tmp_path):
    rows = View(full, "leaderboard", suite=SEEDED).table("Rank")
    assert "3 seeds, spread 0.200" in row_of(rows, LEADER)["Model"]
    assert "2 of 3 seeds" in row_of(rows, SECOND)["Model"]

    sizes = {"a": 64, "b": 128}
    videos = [
        {"model": m, "sample_id": CASES[0], "width": w, "height": 48, "fps": 16} for m, w in sizes.items()
    ]
    build(
        tmp_path,
        revision({model: {"motion_magnitude": [0.5, 0.6]} for model in sizes}, sample=2),
        videos=videos,
    )
    view = View(tmp_path, "leaderboard")
    assert "Overall sample of 2 cases" in view.table("Rank")[0]
    assert 'boards = ["fair"]' in view.text


def test_only_the_demos_own_clips_are_said_to_be_drawn(full):
    assert "drawn by code" in View(full, "leaderboard").text
    imported = View(full, "leaderboard", revision="upstream-1").text
    assert ("Not official." in imported, "drawn by code" in imported) == (True, False)


def test_unranked_leads_to_that_models_cases_with_cause_and_remedy(full):
    board = View(full, "leaderboard")
    for model, cause, cases in ((ABSENT, "30 of its 39 videos are absent", 30), (BROKEN, "21 of its 39", 22)):
        health = board.follow(full, f"Unranked: {cause}")
        [unranked] = health.table("Why")
        assert (unranked["Model"], "worldatlas run" in unranked["Why, and what to do"]) == (model, True)
        listed = [row["Case and model"] for row in health.table("What happened")]
        assert sorted(listed) == [f"{case} {model}" for case in CASES[1 : 2 + cases]]


def test_health_reaches_every_unscored_and_flagged_video(full):
    views = [View(full, "health", rows=rows) for rows in ("1-50", "51-81")]
    assert len({row["Case and model"] for view in views for row in view.table("What happened")}) == 81
    assert views[0].table("Flags") == [{"Case and model": f"{FROZEN} {LEADER}", "Flags": "Frozen"}]
    assert views[0].table("Cells")[0]["Models"] == WAITING


def test_health_counts_the_models_that_have_not_run(tmp_path):
    build(tmp_path, revision({f"m{n}": {"trajan": [0.5] * 10 if n < 3 else STALE} for n in range(14)}))
    assert "Ranked 3 of 14 models Scored 21.4 % 30 of 140 scores" in View(tmp_path, "health").text


def test_rank_changes_name_new_models_and_every_cause_and_run_forwards(full):
    view = View(full, "health")
    rows = view.table("Rank before")
    assert list(rows[0].values())[:4] == [NEWCOMER, "–", "1", "new"]
    assert row_of(rows, "retired")["Places"] == "gone"
    assert all(cause in view.text for cause in (f"4 videos of {SECOND}", "flow.max_side: 960 → 1920"))
    assert View(full, "health", revision=OLD).app.selectbox("pick_from").options == ["upstream-1 (imported)"]
    assert "no earlier revision" in View(full, "health", revision="upstream-1").text


def test_compare_shows_every_case_that_it_counts_and_opens_both_videos(full):
    view = View(full, "compare", a=LEADER, b=SECOND, metric="overall")
    assert "Cases in common: 40" in view.text
    assert [tip.partition(":")[0] for tip in view.plots()[0]] == CASES
    assert view.table("Case")[0]["Case"] == UNMASKED

    case = View(full, "compare", a=LEADER, b=SECOND, metric="trajan_average_jaccard").follow(full, UNMASKED)
    (first, _), (second, _) = case.tiles()
    assert (first.split()[0], second.split()[0]) == (LEADER, SECOND)
    assert "fps 0.000" in second
    assert "its score for TRAJAN" in case.text


def test_a_plug_in_that_is_not_installed_has_its_pages(full):
    assert (
        "Frame flicker flicker Raw unit: grey levels Outside Overall How much" in View(full, "metrics").text
    )
    assert (
        View(full, "leaderboard", metric="flicker")
        .table("Frame flicker")[0]["Raw mean"]
        .endswith("grey levels")
    )


def test_selectors_show_where_long_names_differ(full):
    options = View(full, "compare").app.selectbox("pick_a").options
    assert sum(label.endswith(("-ckpt-1000", "-ckpt-2000")) for label in options) == 2
    assert max(map(len, options)) < len(LEADER)
    middles = [f"{LEADER}-seed{seed}-{CHECKPOINTS[5]}" for seed in (1, 2)]
    assert ["seed1" in label[:30] for label in shortened(middles).values()] == [True, False]


@given(st.lists(st.text("a…", max_size=3).map(lambda middle: "a" * 20 + middle + "a" * 20), unique=True))
def test_shortened_names_stay_distinct(names):
    assert len(set(shortened(names).values())) == len(names)


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 9))))
def test_an_axis_holds_its_values_with_few_ticks(values):
    axis = Axis.around("", values)
    assert 2 <= len(axis.ticks) <= MAX_TICKS + 2
    assert all(-1e-9 <= axis.share(value) <= 1 + 1e-9 for value in values)

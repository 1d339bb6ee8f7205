import pytest

from tests.rankings.databases import build, revision

BEFORE = {
    "wan": {"trajan": [0.2, 0.3, 0.4], "motion_accuracy": [0.2, 0.3, 0.4]},
    "[bold]svd": {"trajan": [0.5, 0.6, 0.7], "motion_accuracy": [0.5, 0.6, 0.7]},
}
NOW = BEFORE | {
    "wan": {"trajan": [0.8, 0.9, 1.0], "motion_accuracy": [0.6, 0.7, 0.8]},
    "partial": {"trajan": [0.9, "failed", "missing"], "motion_accuracy": [1.0, "failed", "missing"]},
}


def workspace(folder, *revisions, **options):
    (build(folder, *revisions, **options) / "worldatlas.toml").touch()
    return folder


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    strata = [("stylized", "rigid"), ("stylized", "fluid"), ("photorealistic", "fluid")]
    root = workspace(
        tmp_path_factory.mktemp("ranked"),
        revision(BEFORE, "preview-0", parameters={"flow.max_side": 960, "tracks.seed": 17}),
        revision(NOW, parameters={"flow.max_side": 1920, "tracks.seed": 17}),
        revision({"wan": {"trajan": [0.1] * 9}}, suite="experimental"),
        cases=[
            {"sample_id": f"case000{index}", "style": style, "motion_category": category}
            for index, (style, category) in enumerate(strata)
        ],
    )
    return lambda *args: cli(*args, "-w", root)


def column(result, name):
    return [row[name] for row in result.rows]


def test_json_gives_the_overall_rows_of_the_headline_suites(run):
    result = run("leaderboard", "--json")
    assert [(row["model"], row["rank"]) for row in result.rows] == [
        ("wan", 1),
        ("[bold]svd", 2),
        ("partial", None),
    ]
    first = result.rows[0]
    assert (first["suite"], first["metric"], first["official"]) == ("image_dynamic", "overall", False)
    assert first["ci_low"] < first["mean"] == pytest.approx(0.8)
    assert "Not official. The protocol is a preview." in result.stderr


def test_the_table_has_a_column_per_metric_and_says_who_is_unranked(run):
    result = run("leaderboard")
    assert all(text in result.stdout for text in ("trajan", "motion_accuracy", "[bold]svd", "(not official)"))
    assert (
        "1 of its 3 videos could not be scored (failed) and 1 more is absent, "
        "so coverage is 33.3 %, under 95 %: partial." in result.stderr
    )


@pytest.mark.parametrize(
    ("options", "best", "mean"),
    [
        (["--metric", "trajan_average_jaccard"], "wan", 0.9),
        (["--metric", "action_control"], "wan", 0.7),
        (["--suite", "experimental"], "wan", 0.1),
        (["--common"], "wan", 0.7),
        (["--style", "stylized", "--category", "fluid"], "wan", 0.8),
        (["--protocol", "preview-0"], "[bold]svd", 0.6),
    ],
)
def test_options_choose_the_board(run, options, best, mean):
    first = run("leaderboard", "--json", *options).rows[0]
    assert (first["model"], first["rank"], first["mean"]) == (best, 1, pytest.approx(mean))


@pytest.mark.parametrize(
    ("args", "hint"),
    [
        (["leaderboard", "--metric", "trajen"], "'trajan'"),
        (["leaderboard", "--suite", "image_dinamic"], "'image_dynamic'"),
        (["leaderboard", "--style", "stylised"], "'stylized'"),
        (["leaderboard", "--category", "fluids"], "'fluid'"),
        (["leaderboard", "--style", "photorealistic", "--category", "rigid"], "No case has both"),
        (["compare", "wan", "svd"], "'[bold]svd'"),
        (["compare", "wan", "wan"], "two different"),
        (["history", "preview-00"], "'preview-0'"),
    ],
)
def test_wrong_names_get_the_nearest(run, args, hint):
    result = run(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert hint in result.stderr


def test_compare(run):
    result = run("compare", "[bold]svd", "wan", "--json")
    assert column(result, "difference") == pytest.approx([-0.2, -0.1, -0.3, -0.1, -0.3])
    assert set(column(result, "win_rate")) == {0}
    table = run("compare", "[bold]svd", "wan", "--metric", "trajan")
    assert "wan is ahead" in table.stdout
    assert "Not official" in table.stderr


def test_history_goes_from_the_previous_revision_to_the_current(run):
    result = run("history", "--metric", "overall", "--json")
    assert column(result, "places_gained") == [1, -1, None]
    assert column(result, "mean_change") == pytest.approx([0.5, 0, None])
    assert column(result, "presence") == [None, None, "new"]
    assert column(run("history", "preview-1", "preview-0", "--json"), "from_revision")[0] == "preview-1"
    table = run("history").stdout
    assert "flow.max_side" in table
    assert "tracks.seed" not in table


def test_imported_results_alone_are_the_default(cli, tmp_path):
    workspace(tmp_path, revision(BEFORE, "upstream-1", imported=True, official=True))
    result = cli("leaderboard", "--json", "-w", tmp_path)
    assert (column(result, "rank"), result.stderr) == ([1, 2], "")
    assert "It takes two revisions" in cli("history", "-w", tmp_path).stderr


def test_an_empty_database_says_what_to_do(cli, tmp_path):
    result = cli("leaderboard", "-w", workspace(tmp_path))
    assert result.exit_code == 1
    assert "worldatlas status" in result.stderr

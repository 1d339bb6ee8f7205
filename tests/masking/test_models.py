"""Image-to-video, text-to-video and continuing models in one folder."""

import shutil
import tomllib

import numpy as np
import pytest
from PIL import Image

from metric_impl.errors import Unscored
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.excerpt import excerpt
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.masks import load_prompts
from metric_impl.inputs.read_as import ReadAs
from metric_impl.inputs.video import open_video
from metric_impl.passes.pairs.evidence import match_first_frame
from tests.conftest import run_cli
from tests.pipeline.suites import HEIGHT, WIDTH, Bench, disc, scene, score_and_publish
from worldatlas_assets.catalog import Partition
from worldatlas_assets.masking.canvas import Instance
from worldatlas_assets.masking.maker import Maker
from worldatlas_assets.planning.mending import mending
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.presentation.previews import Previews
from worldatlas_assets.rankings.notes import MOVES_MORE

WORDS = 'from "words" v1.5'
LINES = {
    "continuing": 'models.continuing.starts_from = "input_end"',
    WORDS: 'models."from \\"words\\" v1.5".starts_from = "text"',
    "panels": f"models.panels.crop = [{WIDTH}, 0, {2 * WIDTH}, {HEIGHT}]",
}


def story(seed):
    """The first 12 frames are the input clip, in which the disc moves by more than its width."""
    return np.stack(list(scene(seed, move=4, frames=24)))


def beside(left, right):
    return np.concatenate([left, right], axis=2)


def advised(result):
    return [line for line in result.stderr.splitlines() if line.startswith("models.")]


def bright_things(self, picture, prompt):
    mask = (picture.min(axis=2) > 150) & ("disc" in prompt.text)
    return [Instance(mask, {"phrase": prompt.text, "score": 1})] if mask.any() else []


@pytest.fixture(scope="module")
def walked(tmp_path_factory, sam2_tiny):
    """The quick start, with two more steps. Brightness stands in for the detector."""
    root = tmp_path_factory.mktemp("mixed")
    for index in range(2):
        frames = story(index)
        clips = {"original": frames[:12], "plain": frames[:9], "continuing": frames[12:21]}
        clips |= {WORDS: story(50 + index)[8:17], "panels": beside(frames[[0] * 9], frames[:9])}
        for name, clip in clips.items():
            write_h264(root / "outputs" / f"case{index}" / f"{name}.mp4", clip, 8)
    layout = "--pattern", "{case}/{model}[_{seed}].*", "--input", "{case}/original.*"
    run_cli("init", root / "bench", "--predictions", root / "outputs", "--protocol", "fair", *layout)
    bench = Bench(root / "bench")
    manifest = bench.root / "manifest.csv"
    manifest.write_text(manifest.read_text().replace(",default,,", ",default,a disc,"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Maker, "instances", bright_things)
        printed = advised(bench.cli("masks"))
        bench.configure("\n".join(printed))
        assert "models." not in bench.cli("masks").stderr
    bench.run()
    return bench, printed


@pytest.fixture
def mixed(walked, tmp_path):
    return Bench(shutil.copytree(walked[0].root, tmp_path / "bench"))


def test_one_true_board_takes_two_more_steps_than_the_quick_start(walked):
    bench, printed = walked
    assert printed == [f"{line}  # 2 of 2 checked" for line in LINES.values()]
    means = bench.query("SELECT metric, model, raw_mean FROM leaderboard WHERE level = 'metric' AND rank > 0")
    salience = {model: raw for metric, model, raw in means if metric == "subject_salience"}
    assert salience == pytest.approx(dict.fromkeys([*LINES, "plain"], salience["plain"]), abs=0.05)
    assert salience["plain"] > 0.8


def test_the_settings_stand_beside_the_model(walked, tmp_path):
    bench, _ = walked
    settings = {model: line.rpartition(".")[2] for model, line in LINES.items()}
    for view in "leaderboard", "videos":
        assert dict(bench.query(f"SELECT DISTINCT model, read_as FROM {view}")) == settings | {"plain": None}
    assert bench.cli("report", tmp_path / "report").exit_code == 0
    files = {path.name: path.read_text() for path in (tmp_path / "report").glob("*.*")}
    for text in bench.cli("leaderboard").stdout, files["leaderboard.svg"], files["index.html"]:
        assert settings["panels"] in text
    assert WORDS not in {
        model for row in bench.query("SELECT high_model, low_model FROM pairs") for model in row
    }


def test_what_is_ranked_is_said_first(walked, tmp_path):
    bench, _ = walked
    first = MOVES_MORE.partition(". ")[0]
    assert "moves more" in first
    for result in bench.cli("leaderboard"), bench.cli("compare", "plain", "panels"):
        assert result.stdout.startswith(first)
        assert "better" not in result.stdout + result.stderr
    bench.cli("report", tmp_path / "report")
    for name in "index.html", "leaderboard.md", "leaderboard.tex", "leaderboard.svg":
        text = (tmp_path / "report" / name).read_text().replace("{}", "")
        assert text.index(first) < text.index("Not official")
        assert "better" not in text


def test_players_and_the_checks_of_pairs_see_the_video_as_it_is_read(mixed, tmp_path):
    [(row,)] = mixed.query("SELECT videos FROM videos WHERE model = 'panels' AND sample_id = 'case0'")
    *_, last = open_video(Previews(mixed.root, tmp_path).playable(row)).frames()
    *_, whole = open_video(mixed.root / row["path"]).frames()
    assert np.abs(last - whole[:, WIDTH:].astype(int)).mean() < 5
    folder = (mixed.root / row["path"]).parent
    clip, video = folder / "original.mp4", open_video(folder / "continuing.mp4")
    assert match_first_frame(clip, excerpt(video, ReadAs(starts_from="input_end")))["verified"]
    with pytest.raises(Unscored, match="input_end"):
        match_first_frame(clip, video)


def test_run_prints_the_line_that_mends_a_model_and_computes_only_what_that_changes(mixed):
    settings = mixed.root / "worldatlas.toml"
    mended = settings.read_text()
    settings.write_text(mended.replace(LINES["continuing"], "").replace(LINES[WORDS], ""))
    result = mixed.cli("run", "--json")
    assert result.rows[-1]["computed"] == 4
    assert advised(result) == [f"{LINES[model]}  # 2 of 2 checked" for model in ("continuing", WORDS)]
    assert "verify_first_frame" not in result.stderr
    settings.write_text(mended)
    planner = Planner(mixed.root)
    assert not planner.workload(planner.plan()).to_compute


@pytest.mark.parametrize("redrawn", [1, 2])
def test_a_line_is_printed_once_half_of_a_models_videos_need_it(tmp_path, redrawn):
    for index in range(5):
        write_h264(tmp_path / "outputs" / f"case{index}" / "original.mp4", story(index)[:2], 8)
        video = tmp_path / "outputs" / f"case{index}" / "loose.mp4"
        write_h264(video, story(index + 50 * (index < redrawn))[:2], 8)
    video.write_bytes(b"broken, so it does not count")
    layout = "--pattern", "{case}/{model}.*", "--input", "{case}/original.*"
    run_cli("init", tmp_path / "bench", "--predictions", tmp_path / "outputs", "--protocol", "fair", *layout)
    advice = mending(Planner(tmp_path / "bench").catalog, ["loose"]) or ""
    assert advice.splitlines()[1:] == ['models.loose.starts_from = "text"  # 2 of 4 checked'] * (redrawn == 2)


def test_each_setting_is_in_the_keys_that_it_decides(mixed):
    original = (mixed.root / "worldatlas.toml").read_text()

    def keys(line):
        (mixed.root / "worldatlas.toml").write_text(f"models.plain.{line}\n{original}")
        planner = Planner(mixed.root)
        return [
            str(planner.keys.all(Partition("plain", "default"), stage)) for stage in ("speed", "salience")
        ]

    usual = keys('role = "ranked"')
    assert keys("skip_frames = 0") == keys('starts_from = "input"') == usual
    pictures = ["true_fps = 8", "true_fps = 9", "skip_frames = 1", "crop = [0, 0, 99, 99]"]
    found = [usual, *map(keys, [*pictures, 'starts_from = "input_end"', 'starts_from = "text"'])]
    assert [len(set(stage)) for stage in zip(*found, strict=True)] == [5, 7]


def test_evidence_from_before_the_check_of_both_ends_is_not_reused(mixed, monkeypatch):
    def keys():
        planner = Planner(mixed.root)
        return [planner.keys.all(Partition("plain", "default"), stage) for stage in ("speed", "salience")]

    today = keys()
    monkeypatch.setattr("worldatlas_assets.planning.keys._on_clip", lambda entry: False)
    assert [old == new for old, new in zip(keys(), today, strict=True)] == [True, False]


def test_own_masks_are_made_on_the_first_frame_that_is_read(mixed, monkeypatch):
    monkeypatch.setattr(Maker, "instances", bright_things)
    key = LINES[WORDS].rpartition(".")[0]
    mixed.configure(f"{key}.skip_frames = 5\n{key}.crop = [10, 0, {WIDTH}, {HEIGHT}]")
    row, _ = mixed.cli("masks", "--json", "--model", WORDS).rows
    mask, expected = np.asarray(Image.open(row["files"][0])) > 0, disc(4 * 13)[:, 10:] > 0
    assert row["status"] == "made"
    assert (mask & expected).sum() > 0.9 * (mask | expected).sum()


def test_a_subject_that_the_input_lacks_costs_no_model(mixed, monkeypatch):
    monkeypatch.setattr(Maker, "instances", bright_things)
    mixed.cli("masks", "--case", "case1", "--text", "a giraffe")
    score_and_publish(mixed.root)
    query = "SELECT DISTINCT status, reason FROM scores WHERE raw IS NULL"
    assert mixed.query(query) == [("not_applicable", "subject_not_in_input")]
    assert mixed.query("SELECT DISTINCT coverage, rank > 0 FROM leaderboard") == [(1, True)]


def test_a_subject_that_a_video_lacks_costs_its_model(mixed, monkeypatch):
    monkeypatch.setattr(Maker, "instances", bright_things)
    mixed.cli("masks", "--case", "case1", "--model", WORDS, "--text", "a giraffe")
    score_and_publish(mixed.root)
    query = "SELECT model, coverage, cause FROM leaderboard WHERE metric = 'overall' AND rank IS NULL"
    assert mixed.query(query) == [(WORDS, 0.5, "subject_not_found")]


def test_a_manifests_rate_that_loses_is_reported_and_a_setting_is_never_official(tmp_path, monkeypatch):
    monkeypatch.setattr("metric_impl.recipe.Recipe.unofficial_because", lambda *_: None)
    bench = Bench.make(tmp_path / "bench")
    bench.write_manifest([row | {"fps": 16} for row in bench.manifest()])
    score_and_publish(bench.root)
    assert bench.query("SELECT DISTINCT official FROM scores") == [(True,)]
    bench.configure("models.fast.true_fps = 12")
    score_and_publish(bench.root)
    assert bench.query("SELECT DISTINCT official FROM scores") == [(False,)]
    assert bench.query("SELECT DISTINCT model, fps FROM videos ORDER BY 1") == [("fast", 12), ("slow", 8)]
    assert "The manifest's fps was not used for 2 videos of slow:" in bench.cli("run").stderr


FRAMES = story(0)


@pytest.mark.parametrize(
    ("frames", "settings", "reason", "mend"),
    [
        (FRAMES[12:], {}, "starts_at_other_end", {"starts_from": "input_end"}),
        (FRAMES, {"skip_frames": 12}, "starts_at_other_end", {"starts_from": "input_end"}),
        (FRAMES[:9], {"starts_from": "input_end"}, "starts_at_other_end", {"starts_from": "input"}),
        (FRAMES, {"starts_from": "input_end"}, "starts_at_other_end", {"skip_frames": 12}),
        (beside(FRAMES, FRAMES[[0] * 24]), {}, "input_in_a_panel", {"crop": [0, 0, WIDTH, HEIGHT]}),
        (beside(FRAMES, FRAMES), {}, "input_in_a_panel", {}),
        (story(7), {}, "unverified_correspondence", {"starts_from": "text"}),
    ],
)
def test_a_failure_names_the_setting_that_mends_it(tmp_path, frames, settings, reason, mend):
    write_h264(tmp_path / "input.mp4", FRAMES[:12], 8)
    write_h264(tmp_path / "video.mp4", frames, 8)
    source = MaskSource((disc(0) > 0,), input_path=tmp_path / "input.mp4")
    with pytest.raises(Unscored) as failure:
        load_prompts(source, excerpt(open_video(tmp_path / "video.mp4"), ReadAs(**settings)))
    assert (failure.value.reason, tomllib.loads(failure.value.setting or "")) == (reason, mend)
    assert (failure.value.setting or " or crop = ") in failure.value.message


def test_either_end_of_a_clip_in_which_nothing_moves_will_do(tmp_path):
    write_h264(tmp_path / "input.mp4", FRAMES[[0] * 12], 8, crf=30)
    write_h264(tmp_path / "video.mp4", FRAMES[:9], 8)
    source = MaskSource((disc(0) > 0,), input_path=tmp_path / "input.mp4")
    assert load_prompts(source, open_video(tmp_path / "video.mp4")).alignment["verified"]


@pytest.mark.parametrize("line", ['starts_from = "txt"', "true_fps = true", "crop = [5, 5, 1, 9]"])
def test_a_wrong_setting_is_named(mixed, line):
    mixed.configure(f"models.plain.{line}")
    result = mixed.cli("status")
    assert (result.exit_code, "models.plain" in result.stderr, line.split()[0] in result.stderr) == (
        2,
        True,
        True,
    )

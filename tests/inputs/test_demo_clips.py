import json
from types import SimpleNamespace

import pytest

from metric_impl import score_video
from metric_impl.errors import NotApplicable
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.masks import load_prompts
from metric_impl.inputs.names import mask_files
from metric_impl.inputs.video import open_video
from metric_impl.passes.pairs.evidence import MIN_VISIBLE_MOTION, match_first_frame, visible_motion
from metric_impl.passes.phyfps import PHYFPS
from metric_impl.passes.phyfps.evidence import measure_phyfps
from metric_impl.protocol import load_protocol
from worldatlas_assets.demo import benchmark, write_demo
from worldatlas_assets.workspace.settings import Workspace


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder, load_protocol("preview"))
    return folder


def test_every_clip_aligns_with_its_case(demo):
    rows = {
        row["sample_id"]: row for row in map(json.loads, (demo / "manifest.jsonl").read_text().splitlines())
    }
    clips = list(demo.glob("predictions/*/image_dynamic/*.mp4"))
    assert len(clips) == 4 * len(rows) - 1
    for clip in clips:
        row, video = rows[clip.stem], open_video(clip)
        masks = demo / row["mask_path"]
        records = (row[key] for key in ("relative_path", "mask_count", "has_mask"))
        source = MaskSource(tuple(mask_files(masks)), masks / "meta.json", demo / row["path"], *records)
        if clip.stem == "aurora":
            with pytest.raises(NotApplicable, match="deleted"):
                load_prompts(source, video)
        else:
            prompts = load_prompts(source, video)
            assert prompts.alignment["type"] == "resize"
            assert 0.01 < prompts.masks[0].mean() < 0.1
        assert match_first_frame(source.input_path, video)["verified"]
        assert (visible_motion(video) < MIN_VISIBLE_MOTION) == ("frozen" in clip.parts[-3])


def test_the_bytes_are_the_same_each_time(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "CASES", benchmark.CASES[:1])
    write_demo(tmp_path, load_protocol("preview"))
    again = {path.relative_to(tmp_path): path.read_bytes() for path in tmp_path.glob("*/**/*.*")}
    assert len(again) == 7
    assert again == {name: (demo / name).read_bytes() for name in again}


def test_the_official_demo_fills_two_windows_of_phyfps_without_being_slowed_down(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "CASES", benchmark.CASES[:1])
    monkeypatch.setattr(benchmark, "MODELS", ["faithful"])
    write_demo(tmp_path, official := load_protocol("official"))
    video = open_video(tmp_path / "predictions/faithful/image_dynamic/balloon.mp4")
    network = SimpleNamespace(device="cpu", log_fps=lambda windows: (0.0 for _ in windows))
    facts = measure_phyfps(video, official.of(PHYFPS), network).facts
    assert (facts["window_starts"], facts["stretch_factor"], video.fps) == ([0, 4], 1, 24)


def test_shake_does_not_pass_for_speed(demo):
    def speed(model):
        clip = demo / "predictions" / model / "image_dynamic/sailboat.mp4"
        return score_video(clip, protocol="fair")["motion_speed"].raw

    assert speed("faithful") > 1.5 * speed("jitter") > speed("frozen") == 0


def test_a_demo_is_not_taken_for_that_of_another_protocol(cli, tmp_path):
    Workspace.draft(tmp_path, None, None, "preview", synthetic=True).save()
    result = cli("demo", tmp_path, "--protocol", "official")
    assert (result.exit_code, "Name another folder" in " ".join(result.stderr.split())) == (2, True)

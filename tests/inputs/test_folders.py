import pytest
from PIL import Image

from metric_impl.errors import Failed
from metric_impl.files import sha256
from metric_impl.inputs.folders import content_hash, holds_frames, reading_revision
from metric_impl.inputs.names import is_clutter
from metric_impl.inputs.video import open_video
from tests.inputs.clips import numbered_frames, numbers, write_animation, write_clip
from worldatlas_assets.catalog.tree import Tree


def write_frames(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in zip(names, numbered_frames(), strict=False):
        Image.fromarray(frame).save(folder / (name if name.endswith("jpg") else f"{name}.png"))
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ["8", "9", "10", "11"],
        ["ComfyUI_00034_", "ComfyUI_00035_", "ComfyUI_00036_", "ComfyUI_00037_"],
        ["v2_0_seed7", "v2_4_seed7", "v2_8_seed7", "v2_12_seed7"],
        ["0ms", "33ms", "67ms", "100ms"],
        ["0.875", "0.917", "0.958", "1.000"],
    ],
)
@pytest.mark.parametrize("strays", [[], ["input_image", "0001 copy"], ["cond_0", "cond_1", "grid.jpg"]])
def test_numbered_frames_are_the_same_clip_with_or_without_strays(tmp_path, names, strays):
    clean, folder = write_frames(tmp_path / "clean", names), write_frames(tmp_path / "a", names + strays)
    assert numbers(open_video(folder)) == [0, 1, 2, 3]
    assert content_hash(str(folder), sha256) == content_hash(str(clean), sha256)
    assert (holds_frames(folder), reading_revision(str(folder))) == (True, "")


@pytest.mark.parametrize(
    ("names", "reason", "named"),
    [
        (["000", "001", "004", "006", "007"], "missing_frames", "frames 2 to 3, 5."),
        (["0", "10", "30"], "missing_frames", "frames 20."),
        (["input_image", "preview"], "unnumbered_frames", "input_image.png and preview.png"),
        (["0", "1", "2", "1.jpg"], "unnumbered_frames", "1.jpg and 1.png"),
        (["a0", "a1", "a2", "b0", "b1", "b2"], "unnumbered_frames", "a0.png and b0.png"),
        (["v1_0", "v1_1", "v2_0", "v2_1"], "unnumbered_frames", "v1_0.png and v1_1.png"),
    ],
)
def test_what_is_not_one_whole_series_fails_by_name(tmp_path, names, reason, named):
    with pytest.raises(Failed) as caught:
        open_video(write_frames(tmp_path, names))
    assert (caught.value.reason, named in caught.value.message) == (reason, True)
    assert reading_revision(str(tmp_path))
    assert holds_frames(tmp_path) == (reason == "missing_frames")


def test_videos_are_found_in_place_of_the_stills_beside_them(tmp_path):
    kite, comfy = write_frames(tmp_path / "kite", ["0", "1"]), write_frames(tmp_path / "comfy", ["thumbnail"])
    clips = [write_animation(comfy / name, numbered_frames(), 62) for name in ("clip_0.webp", "clip_1.png")]
    clips.append(write_clip(kite / "output.mp4"))
    assert list(Tree(str(tmp_path)).clips_below(str(tmp_path))) == list(map(str, clips))
    with pytest.raises(Failed, match=r"holds the video clip_0\.webp"):
        open_video(comfy)


def test_names():
    assert not any(map(is_clutter, ["...and then.mp4", ". . . later.mp4", "a.mp4"]))
    assert all(map(is_clutter, ["._...and then.mp4", ".DS_Store", "..data", "Thumbs.db"]))

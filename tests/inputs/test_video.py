import io
import os
import subprocess
import sys
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from metric_impl.errors import Failed, NotApplicable
from metric_impl.inputs import limits
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.names import frame_files, mask_files
from metric_impl.inputs.video import open_video
from tests.inputs.clips import numbered_frames, numbers, write_animation, write_clip

FORMS = {
    "plain.mp4": {},
    "faststart.mp4": {"options": {"movflags": "faststart"}},
    "fragmented.mp4": {"options": {"movflags": "empty_moov"}, "piped": True},
    "UPPER.MP4": {"muxer": "mp4"},
    "hevc.mp4": {"codec": "libx265", "codec_options": {"x265-params": "log-level=none"}},
    "av1.mp4": {"codec": "libsvtav1"},
    "ten_bit.mp4": {"pixels": "yuv420p10le"},
    "long_audio.mp4": {"audio_seconds": 4},
    "webm_from_a_pipe.mp4": {"codec": "libvpx-vp9", "muxer": "webm", "piped": True},
    "transport_stream.mp4": {"muxer": "mpegts"},
    "plain.mov": {},
    "alpha.mov": {"codec": "png", "pixels": "rgba"},
    "prores.mov": {"codec": "prores_ks", "pixels": "yuv422p10le"},
    "plain.mkv": {},
    "long_audio.mkv": {"audio_seconds": 4},
    "grey.mkv": {"codec": "ffv1", "pixels": "gray"},
    "vp8.webm": {"codec": "libvpx"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "alpha.webm": {"codec": "libvpx-vp9", "pixels": "yuva420p"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "h264.avi": {},
    "from_a_pipe.avi": {"codec": "mjpeg", "pixels": "yuvj420p", "piped": True},
    "plain.gif": {"codec": "gif", "pixels": "gray"},
    "plain.apng": {"codec": "apng", "pixels": "rgb24"},
    "plain.webp": {"codec": "libwebp_anim"},
    "mpeg4.mp4": {"codec": "mpeg4"},
    "b_frames.avi": {"codec": "mpeg4", "codec_options": {"bf": "2", "qmax": "3"}},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "fragments.mp4": {"options": {"movflags": "empty_moov+frag_every_frame"}, "piped": True},
}
ALL = list(range(12))


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    return {name: write_clip(folder / name, **settings) for name, settings in FORMS.items()}


def failure(path):
    with pytest.raises(Failed) as caught:
        open_video(path)
    return caught.value


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_its_frames_in_order(forms, name):
    video = open_video(forms[name])
    assert (video.width, video.height, video.frame_count, video.fps) == (64, 48, 12, 10)
    assert numbers(video) == ALL
    assert video.times() == [index / 10 for index in ALL]
    assert video.first_frame().shape == (48, 64, 3)


@pytest.mark.parametrize("kept", [0.31, 0.5, 0.73, 0.97])
@pytest.mark.parametrize("name", FORMS)
def test_a_truncated_file_fails_on_opening(forms, tmp_path, name, kept):
    content = forms[name].read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content)) | 1])
    assert failure(tmp_path / name).reason == "truncated_video"


@pytest.mark.parametrize("name", ["faststart.mp4", "plain.mkv", "vp9.webm", "mpeg4.avi", "plain.gif"])
def test_a_download_that_stopped_in_a_preallocated_file_fails(forms, tmp_path, name):
    content = forms[name].read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 3].ljust(len(content), b"\0"))
    with pytest.raises(Failed) as caught:
        numbers(open_video(tmp_path / name))
    assert caught.value.reason == "truncated_video"


@pytest.mark.parametrize("name", ["plain.mp4", "plain.mkv", "mpeg4.avi", "plain.gif"])
def test_bytes_after_the_end_do_no_harm(forms, tmp_path, name):
    (tmp_path / name).write_bytes(forms[name].read_bytes() + b"made by some generator")
    assert numbers(open_video(tmp_path / name)) == ALL


@pytest.mark.parametrize("name", FORMS)
def test_damage_inside_a_file_never_gives_a_shorter_video(forms, tmp_path, name):
    content, random = forms[name].read_bytes(), np.random.default_rng(0)
    for trial in range(8):
        start, length = (int(len(content) * random.uniform(*share)) for share in ((0.2, 0.8), (0.02, 0.15)))
        damage = random.bytes(length) if trial % 2 else bytes(length)
        (tmp_path / name).write_bytes(content[:start] + damage + content[start + length :])
        with suppress(Failed):
            assert len(list(open_video(tmp_path / name).frames())) == 12, trial


def test_a_transport_stream_that_lost_whole_packets_fails(forms, tmp_path):
    content = forms["transport_stream.mp4"].read_bytes()
    for start in range(188 * 8, len(content) - 188 * 8, 188):
        (tmp_path / "a.mp4").write_bytes(content[:start] + content[start + 188 * 5 :])
        assert failure(tmp_path / "a.mp4").reason == "truncated_video"


def test_a_negative_header_count_is_ignored(forms):
    path = forms["webm_from_a_pipe.mp4"]
    assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT) < 0
    assert open_video(path).frame_count == 12


def test_frames_hidden_by_an_edit_list_are_not_counted(tmp_path):
    video = open_video(write_clip(tmp_path / "a.mp4", times=range(-4, 8)))
    assert (video.frame_count, numbers(video)) == (8, ALL[4:])


def test_a_cut_that_starts_between_keyframes_counts_what_decodes(tmp_path):
    settings = {"x264-params": "keyint=4:bframes=0:scenecut=0"}
    video = open_video(write_clip(tmp_path / "a.mkv", codec_options=settings, skipped_packets=2))
    assert (video.frame_count, numbers(video)) == (8, ALL[4:])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_rate_gives_each_frame_once_at_opencv_rate(tmp_path, name):
    path = write_clip(tmp_path / name, times=[0, 1, 2, 6, 7, 8, 15, 16, 17, 18, 30, 31])
    assert numbers(open_video(path)) == ALL
    assert open_video(path).fps == cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FPS)
    assert open_video(path).times() == pytest.approx([0, 0.1, 0.2, 0.6, 0.7, 0.8, 1.5, 1.6, 1.7, 1.8, 3, 3.1])


def test_a_fractional_rate_is_not_rounded(tmp_path):
    assert open_video(write_clip(tmp_path / "a.mp4", fps=Fraction(30000, 1001))).fps == 30000 / 1001


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_metadata_is_obeyed(tmp_path, degrees):
    stored = open_video(write_clip(tmp_path / "a.mp4")).first_frame()
    video = open_video(write_clip(tmp_path / "b.mp4", rotation=degrees))
    shown = np.rot90(stored, degrees // 90)
    assert (video.height, video.width) == shown.shape[:2]
    np.testing.assert_array_equal(video.first_frame(), shown)


@pytest.mark.parametrize(
    ("size", "count"),
    [((65, 47), 3), ((48, 96), 3), ((2, 2), 3), ((3840, 2160), 1), ((64, 48), 1), ((64, 48), 2)],
)
def test_unusual_sizes_and_lengths(tmp_path, size, count):
    frames = [np.full((*size[::-1], 3), (200, 90, 30), np.uint8)] * count
    path = write_clip(tmp_path / "a.mp4", frames, pixels="yuv444p", codec_options={"preset": "ultrafast"})
    video = open_video(path)
    assert (video.width, video.height, video.frame_count) == (*size, count)
    np.testing.assert_allclose([frame[0, 0] for frame in video.frames()], [(200, 90, 30)] * count, atol=3)


@pytest.mark.parametrize(
    "name", ["a b 'c' \"d\".mp4", "视频.mp4", "%d.png", "concat:1.mp4", "-i.mp4", os.fsdecode(b"\xe9.mp4")]
)
def test_a_name_is_only_a_name(forms, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 8)).save("1.png")
    write_clip(tmp_path / "1.mp4", numbered_frames(2))
    (tmp_path / name).symlink_to(forms["plain.mp4"])
    assert numbers(open_video((tmp_path / name).relative_to(tmp_path))) == ALL


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp4\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\nother.mp4\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, playlist):
    write_clip(tmp_path / "other.mp4")
    (tmp_path / "a.mp4").write_text(playlist)
    assert "is not an MP4" in failure(tmp_path / "a.mp4").message


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.symlink_to("gone"), "broken link"),
        (lambda path: path.symlink_to(path), "broken link"),
        (lambda path: path.mkdir(), "holds no frames"),
        (lambda path: path.write_text("version https://git-lfs"), "is not an MP4"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_what_is_no_video_fails_with_the_cause(tmp_path, make, cause):
    make(tmp_path / "a.mp4")
    error = failure(tmp_path / "a.mp4")
    assert (error.reason, error.transient) == ("unreadable_video", False)
    assert cause in error.message


def test_audio_alone_is_no_video(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as file:
        audio = file.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), "f4"), "fltp", "mono")
        silence.sample_rate = 8000
        file.mux([*audio.encode(silence), *audio.encode()])
    assert "no video track" in failure(tmp_path / "a.mp4").message


def test_a_failing_disk_is_transient(forms, monkeypatch):
    def refuse(*args):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr("pathlib.Path.open", refuse)
    error = failure(forms["plain.mp4"])
    assert (error.reason, error.transient) == ("io_error", True)


def test_a_disk_that_fails_while_decoding_is_transient(tmp_path, monkeypatch):
    class Failing(io.FileIO):
        def read(self, count):
            raise OSError(5, "Input/output error")

    video = open_video(write_clip(tmp_path / "a.mp4"))
    write_clip(video.path, numbered_frames(5))
    monkeypatch.setattr("pathlib.Path.open", lambda path, mode: Failing(path))
    with pytest.raises(Failed) as caught:
        numbers(video)
    assert (caught.value.reason, caught.value.transient) == ("io_error", True)


def test_a_file_that_changes_after_opening_fails(tmp_path):
    video = open_video(write_clip(tmp_path / "a.mp4"))
    for count, cause in ((5, "Only 5 of the 12"), (15, "more frames")):
        write_clip(video.path, numbered_frames(count))
        with pytest.raises(Failed, match=cause):
            numbers(video)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"])
def test_a_still_image_is_not_applicable_whatever_its_name(tmp_path, kind):
    Image.fromarray(numbered_frames()[0]).save(tmp_path / "a.mp4", kind)
    with pytest.raises(NotApplicable) as caught:
        open_video(tmp_path / "a.mp4")
    assert caught.value.reason == "image_prediction"


@pytest.fixture
def folder(tmp_path):
    for index, frame in enumerate(numbered_frames()):
        Image.fromarray(frame).save(tmp_path / f"{index}.{'PNG' if index == 3 else 'png'}")
    for clutter in ("._1.png", ".DS_Store", "Thumbs.db", "prompt.txt"):
        (tmp_path / clutter).write_text("clutter")
    (tmp_path / "folder.png").mkdir()
    return tmp_path


def test_a_folder_of_frames_plays_in_natural_order(folder):
    video = open_video(folder)
    assert (video.width, video.height, video.frame_count, video.fps) == (64, 48, 12, None)
    np.testing.assert_array_equal(list(video.frames()), numbered_frames())


def test_masks_keep_upstream_order(folder):
    assert [path.stem for path in mask_files(folder)] == sorted(path.stem for path in frame_files(folder))


def test_a_folder_with_mixed_sizes_fails(folder):
    Image.new("RGB", (32, 32)).save(folder / "7.png")
    assert (failure(folder).reason, "7.png" in failure(folder).message) == ("mixed_frame_sizes", True)


def test_a_half_written_frame_fails(folder):
    os.truncate(folder / "11.png", 500)
    with pytest.raises(Failed, match=r"11\.png is damaged"):
        numbers(open_video(folder))


def test_limits(forms, folder, monkeypatch):
    wide = write_clip(folder / "wide.mp4", numbered_frames(1, (8194, 16)))
    assert "8,192 pixels on a side" in failure(wide).message
    monkeypatch.setattr(limits, "MAX_FRAMES", 12)
    assert open_video(forms["plain.mp4"]).frame_count == 12
    monkeypatch.setattr(limits, "MAX_FRAMES", 11)
    assert {failure(path).reason for path in (forms["plain.mp4"], folder)} == {"limit_exceeded"}


def test_damage_prints_nothing(forms, tmp_path):
    for name in ("faststart.mp4", "mpeg4.avi", "av1.mp4", "plain.mkv"):
        content = forms[name].read_bytes()
        (tmp_path / name).write_bytes(content[: len(content) // 2].ljust(len(content), b"\1"))
    script = """
import contextlib, pathlib
from metric_impl.host import tune_process
tune_process()
from metric_impl.errors import Failed
from metric_impl.inputs.video import open_video
for path in pathlib.Path().iterdir():
    with contextlib.suppress(Failed):
        list(open_video(path).frames())
"""
    environment = {name: value for name, value in os.environ.items() if "OPENCV" not in name}
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")


def test_write_h264_streams_odd_sizes_with_the_index_first(tmp_path):
    path = tmp_path / "new: %d" / "a.mp4"
    write_h264(path, (np.full((47, 65, 3), (200, 90, 30), np.uint8) for _ in range(5)), 29.97)
    video = open_video(path)
    assert (video.width, video.height, video.frame_count, video.fps) == (66, 48, 5, 29.97)
    assert np.abs(video.first_frame() - np.array((200, 90, 30))).max() <= 4
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_write_h264_keeps_uneven_times(tmp_path):
    times = [0, 0.04, 0.5, 0.52, 1.25]
    write_h264(tmp_path / "a.mp4", numbered_frames(5), 4, times=times)
    assert open_video(tmp_path / "a.mp4").times() == pytest.approx(times)


def test_write_h264_leaves_nothing_after_an_error(tmp_path):
    def frames():
        yield from numbered_frames()
        raise OSError("full")

    with pytest.raises(OSError, match="full"):
        write_h264(tmp_path / "a.mp4", frames(), 10)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.webp", "a.png"])
def test_a_decoder_short_of_memory_never_blames_the_file(tmp_path, name):
    frames = [np.full((1080, 1920, 3), level, np.uint8) for level in (0, 90, 180)]
    if name.endswith(("mp4", "avi")):
        write_clip(tmp_path / name, frames, codec_options={"preset": "ultrafast"})
    else:
        write_animation(tmp_path / name, frames, 100, method=0, quality=0)
    script = """
import os, pathlib, resource, sys, psutil
from PIL import Image
from metric_impl.devices import is_out_of_memory
from metric_impl.inputs.video import open_video
Image.init()
for megabytes in 1, 4, 8, 12, 18, 26, 40, 2000:
    if not os.fork():
        limit = psutil.Process().memory_info().vms + megabytes * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            print(sum(1 for _ in open_video(pathlib.Path(sys.argv[1])).frames()), flush=True)
        except Exception as error:
            print("memory" if is_out_of_memory(error) else repr(error), flush=True)
        os._exit(0)
    os.wait()
"""
    run = subprocess.run([sys.executable, "-c", script, tmp_path / name], capture_output=True, text=True)
    assert set(run.stdout.splitlines()) == {"memory", "3"}


def test_a_decoder_that_stops_on_a_whole_file_does_not_blame_it(forms, monkeypatch):
    video, capture = open_video(forms["plain.mp4"]), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture())
    with pytest.raises(MemoryError):
        video.first_frame()

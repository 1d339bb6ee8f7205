import av
import numpy as np
import pytest

from metric_impl.errors import Failed
from tests.app import clocks
from tests.app.workspaces import described, frames, write_videos
from worldatlas_assets.presentation.previews import Previews, copy_pictures


@pytest.fixture
def previews(tmp_path):
    return Previews(tmp_path, tmp_path / "previews")


def times_of(path):
    with av.open(path) as container:
        return [frame.time for frame in container.decode(video=0)]


def test_h264_is_served_as_it_is_and_the_rest_is_encoded_once(previews, tmp_path):
    h264, mp4v = write_videos(tmp_path)
    assert previews.playable(h264) == tmp_path / h264["path"]
    preview = previews.playable(mp4v)
    with av.open(preview) as container:
        stream = container.streams.video[0]
        assert (stream.cctx.name, stream.frames) == ("h264", mp4v["frames"])
    inode = preview.stat().st_ino
    assert previews.playable(mp4v).stat().st_ino == inode


def test_previews_and_evidence_keep_each_frames_time(previews, tmp_path):
    for name, fps in clocks.write_all(tmp_path).items():
        video = described(tmp_path, name, fps=fps)
        # An animated image is read with each frame repeated for as long as it lasts.
        even = [tenth / 10 for tenth in range(30)] if name.endswith(".gif") else clocks.EVEN
        expected = clocks.UNEVEN if name.endswith((".webm", ".mov")) else even
        assert times_of(previews.playable(video)) == pytest.approx(expected, abs=1e-3), name
        by_pair = previews.drawn(video, "flow", lambda clip: frames(clip.frame_count - 1))
        assert times_of(by_pair) == pytest.approx(expected[:-1], abs=1e-3), name


def test_a_folder_is_encoded_again_when_the_manifests_rate_changes(previews, tmp_path):
    clocks.write_all(tmp_path)
    second_frames = [
        times_of(previews.playable(described(tmp_path, "frames", fps=fps)))[1] for fps in (4, 8, None)
    ]
    assert second_frames == [1 / 4, 1 / 8, 1 / 16]


def test_changed_and_removed_videos_are_refused(previews, tmp_path):
    clocks.write_all(tmp_path)
    folder, file = described(tmp_path, "frames"), described(tmp_path, "late.mp4")
    (tmp_path / "frames" / "3.png").unlink()
    with pytest.raises(Failed, match="has changed since it was scored"):
        previews.playable(folder)
    (tmp_path / "late.mp4").unlink()
    with pytest.raises(Failed, match="no longer there"):
        previews.playable(file)


def test_a_copy_keeps_the_pictures_and_their_rotation(tmp_path):
    with av.open(tmp_path / "turned.mp4", "w") as file:
        stream = file.add_stream("libx264", 8)
        stream.cctx.width, stream.cctx.height = 64, 48
        stream.set_display_rotation(90)
        for frame in (*(av.VideoFrame.from_ndarray(pixels) for pixels in frames(8)), None):
            file.mux(stream.encode(frame))
    copy_pictures(tmp_path / "turned.mp4", tmp_path / "copy.mp4")
    with av.open(tmp_path / "turned.mp4") as source, av.open(tmp_path / "copy.mp4") as copy:
        for old, new in zip(source.decode(), copy.decode(), strict=True):
            assert (new.time, new.rotation) == (old.time, 90)
            np.testing.assert_array_equal(new.to_ndarray(), old.to_ndarray())

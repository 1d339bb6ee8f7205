import subprocess
import sys

import av
import pytest

from metric_impl.errors import Failed
from tests.app.workspaces import CHINESE_MODEL, FRAMES_MODEL, ODD_MODEL, write_videos
from worldatlas_app import previews


@pytest.fixture
def videos(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLDATLAS_WORKSPACE", str(tmp_path))
    return write_videos(tmp_path)


def test_h264_is_served_as_it_is(videos, tmp_path):
    assert previews.playable(videos[ODD_MODEL]) == tmp_path / "h264.mp4"


@pytest.mark.parametrize("model", [CHINESE_MODEL, FRAMES_MODEL])
def test_the_rest_is_encoded_once_under_its_content_hash(videos, tmp_path, model):
    video = videos[model]
    preview = previews.playable(video)
    assert preview == tmp_path / "cache" / "previews" / f"{video['sha256']}.mp4"
    with av.open(preview) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.frames) == ("h264", video["frames"])
    inode = preview.stat().st_ino
    assert previews.playable(video).stat().st_ino == inode


def test_changed_and_removed_videos_are_refused(videos, tmp_path):
    (tmp_path / "frames" / "3.png").unlink()
    with pytest.raises(Failed, match="has changed since it was scored"):
        previews.playable(videos[FRAMES_MODEL])
    (tmp_path / "mp4v.mp4").unlink()
    with pytest.raises(Failed, match="no longer there"):
        previews.playable(videos[CHINESE_MODEL])


def test_the_pages_load_no_network_library():
    script = """
import sys
from worldatlas_app.views import case, compare, health, leaderboard, metrics, pairs
print(sorted({"torch", "jax", "transformers", "dagster"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

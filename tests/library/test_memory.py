"""The library inside somebody's training loop."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from metric_impl import score_video, score_videos
from metric_impl.errors import CannotRun
from tests.pipeline.suites import disc, scene

MAGNITUDE = {"protocol": "preview", "metrics": ["motion_magnitude"]}
FRAMES = np.stack(list(scene(0, pan=2, move=6, frames=3)))
HOST = """
import ctypes, os, sys, tempfile
import cv2, jax, numba, numpy as np, torch, transformers
from metric_impl import score_video
from tests.pipeline.suites import disc, scene

def state():
    # glibc gives a block of this size its own mapping, unless somebody has raised its threshold.
    # The first few may fit into gaps in the heap.
    libc = ctypes.CDLL(None)
    fields = [(name, ctypes.c_size_t) for name in "abcdefghij"]
    libc.mallinfo2.restype = type("Info", (ctypes.Structure,), {"_fields_": fields})
    before, blocks = libc.mallinfo2().e, [np.empty(70 * 2**20, np.uint8) for _ in range(30)]
    return {
        "own mapping": libc.mallinfo2().e - before >= blocks[0].size,
        "environment": dict(os.environ),
        "jax": dict(jax.config.values),
        "opencv": (cv2.utils.logging.getLogLevel(), cv2.getNumThreads()),
        "torch": (torch.get_num_threads(), torch.is_grad_enabled(), torch.backends.cuda.matmul.fp32_precision,
                  torch.backends.mkldnn.matmul.fp32_precision, torch.random.get_rng_state().tolist()),
        "numpy": np.random.get_state()[1].tolist(),
    }

torch.set_float32_matmul_precision("medium")
torch.backends.cudnn.conv.fp32_precision = "ieee"
before = state()
overrides = {"masks.network": "sam2_tiny", "masks.image_size": 256, "tracks.support_count": 8,
             "tracks.target_count": 8, "phyfps.resolution": 8, "phyfps.clip_length": 2, "phyfps.stride": 1}
scores = score_video(np.stack(list(scene(0, move=5, frames=3))), fps=8, masks=[disc(0)], overrides=overrides)
assert [score.status for score in scores.values()] == ["scored"] * 6, scores
after = state()
changed = {name: after[name] for name in before if after[name] != before[name]}
if "environment" in changed:
    changed["environment"] = after["environment"].items() ^ before["environment"].items()
assert not changed, changed
"""


def numbers(scores):
    return {
        name: (score.status, score.raw, score.normalized, score.details) for name, score in scores.items()
    }


def test_a_file_an_array_and_a_tensor_score_the_same(tmp_path, sam2_tiny):
    first, *rest = map(Image.fromarray, FRAMES)
    first.save(tmp_path / "clip.webp", save_all=True, append_images=rest, duration=125, lossless=True)
    Image.fromarray(disc(0)).save(tmp_path / "mask.png")
    options = {"protocol": "preview", "overrides": {"masks.image_size": 256}, "fps": 8}
    expected = numbers(score_video(tmp_path / "clip.webp", masks=[tmp_path / "mask.png"], **options))
    assert expected["motion_magnitude"][1] == pytest.approx(2, rel=0.1)
    assert expected["motion_accuracy"][1] > 0
    channels_first = torch.from_numpy(FRAMES).permute(0, 3, 1, 2).contiguous()
    for frames, mask in (
        (FRAMES, disc(0) > 0),
        (channels_first.permute(0, 2, 3, 1), torch.from_numpy(disc(0))),
    ):
        assert numbers(score_video(frames, masks=[mask], **options)) == expected


def test_scoring_leaves_the_host_process_as_it_was(generated_weights, sam2_tiny, monkeypatch):
    for name in "OPENCV_FFMPEG_LOGLEVEL", "OPENCV_LOG_LEVEL", "JAX_PLATFORMS":
        monkeypatch.delenv(name, raising=False)
    result = subprocess.run([sys.executable, "-c", HOST], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]


def test_many_clips_come_back_in_order_although_the_caller_reuses_its_buffer(tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"not a video")

    def clips():
        buffer = np.empty_like(FRAMES)
        for pan in (1, 4, 2):
            buffer[:] = list(scene(0, pan=pan, frames=3))
            yield {"video": buffer, "sample_id": f"pan{pan}"}
        yield tmp_path / "bad.mp4"

    found = [scores["motion_magnitude"] for scores in score_videos(clips(), **MAGNITUDE)]
    assert [score.sample_id for score in found] == ["pan1", "pan4", "pan2", "bad"]
    assert [score.raw for score in found[:3]] == pytest.approx([1, 4, 2], rel=0.1)
    assert (found[3].raw, found[3].reason) == (None, "unreadable_video")


def test_a_wrong_item_raises_only_after_those_before_it_are_scored():
    scores = score_videos([{"video": FRAMES, "sample_id": 1}, FRAMES, "absent.mp4"], **MAGNITUDE)
    assert [next(scores)["motion_magnitude"].sample_id for _ in range(2)] == ["1", "clip"]
    with pytest.raises(CannotRun, match="does not exist"):
        next(scores)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"video": None}, "A video is a path"),
        ({"video": 3}, "A video is a path"),
        ({"video": b"clip.mp4"}, "A video is a path"),
        ({"video": [FRAMES[0], FRAMES[0, :9]]}, "A video is a path"),
        ({"video": FRAMES / 255}, "Scale them to 0–255"),
        ({"video": torch.zeros(2, 8, 8, 3, dtype=torch.bfloat16, requires_grad=True)}, "Scale them"),
        ({"video": FRAMES.transpose(0, 3, 1, 2)}, "Move the channels last"),
        ({"video": FRAMES[0]}, "got the shape"),
        ({"video": FRAMES[:0]}, "got the shape"),
        ({"masks": disc(0)}, "one .H, W. array, in a list"),
        ({"masks": "mask.png"}, "must be a list"),
        ({"masks": [disc(0) / 300]}, "fractions or logits"),
        ({"masks": [None]}, "A mask is a path"),
        ({"metrics": "motion_magnitude"}, "must be a list"),
        ({"metrics": [3]}, "Unknown metric"),
        ({"fps": "24"}, "fps must be a number"),
        ({"fps": float("nan")}, "positive number"),
        ({"sample_id": 7.5}, "sample_id must be text"),
        ({"protocol": None}, "protocol must be"),
        ({"overrides": ["flow.max_side=3"]}, "overrides must be"),
        ({"overrides": {3: 4}}, "Unknown parameter"),
        ({"overrides": {"motion_magnitude.dimension": ["physics"]}}, "Bad parameter"),
        ({"device": 0}, "Unknown device"),
    ],
)
def test_wrong_types_raise_cannot_run(arguments, message):
    with pytest.raises(CannotRun, match=message):
        score_video(**{"video": FRAMES, **MAGNITUDE, **arguments})


def test_flags_mark_a_score_and_leave_its_number_alone():
    def magnitude(frames):
        return score_video(frames, **MAGNITUDE)["motion_magnitude"]

    assert magnitude(FRAMES).flags == []
    assert magnitude(np.concatenate([0 * FRAMES, FRAMES])).flags == ["blank_frames"]
    frozen = magnitude(FRAMES[[0, 0, 0]])
    assert (frozen.flags, frozen.raw) == (["frozen"], 0)

from dataclasses import replace

import cv2
import numpy as np
import pytest

from metric_impl.inputs.flags import watch
from metric_impl.inputs.memory import video_of
from tests.inputs.clips import pan


def noisy(frames):
    grain = np.random.default_rng(0).normal(0, 2, np.shape(frames))
    return list(np.clip(frames + grain, 0, 255).astype(np.uint8))


def with_a_speck(frame, left):
    return cv2.rectangle(frame.copy(), (left, 40), (left + 3, 43), (255, 255, 255), -1)


def transition(blend):
    """Over half a second, between two slow pans."""
    shares = np.clip(np.arange(-4, 12) / 5, 0, 1)
    return [np.uint8(blend(*each)) for each in zip(pan(16, 0), pan(16, 1, seed=1), shares, strict=True)]


def with_a_patch(frame, patch):
    return np.where(np.pad(np.ones((48, 56, 1), bool), ((24, 24), (36, 36), (0, 0))), patch, frame)


BLACK = np.zeros_like(pan(1)[0])
CLIPS = {
    "a pan": (pan(), []),
    "a whip pan": (pan(speed=45), []),
    "a pan with each frame four times": (list(np.repeat(pan(speed=45), 4, axis=0)), []),
    "a stall, then a jerk": (pan(1) * 6 + pan(2, speed=12), []),
    "a flash": ([*pan(3), pan(4)[3] // 2 + 127, *pan()[4:]], []),
    "a speck in the dark": ([with_a_speck(BLACK, 60 + step) for step in range(8)], []),
    "a speck on a still": ([with_a_speck(pan(1)[0], 60 + step) for step in range(8)], []),
    "a black opening": (noisy([BLACK] * 4) + pan(), ["blank_frames"]),
    "nothing but white": ([BLACK + 255] * 4, ["blank_frames"]),
    "two scenes": (pan() + pan(seed=1), ["cuts"]),
    "two stills": (pan(1) * 4 + pan(1, seed=1) * 4, ["cuts"]),
    "one foreign frame": (pan()[:4] + pan(1, seed=1) + pan()[4:], ["cuts"]),
    "a cut on every frame": ([pan(1, seed=seed)[0] for seed in range(8)], ["cuts"]),
    "a wipe": (
        transition(lambda a, b, share: np.where(np.arange(128)[:, None] < 128 * share, b, a)),
        ["cuts"],
    ),
    "a dissolve": (transition(lambda a, b, share: (1 - share) * a + share * b), ["cuts"]),
    "a cut between bars": (list(np.pad(pan() + pan(seed=1), ((0, 0), (0, 0), (96, 96), (0, 0)))), ["cuts"]),
    "a subject that turns at once": (
        pan(8, 1)[:4] + [with_a_patch(f, pan(1, seed=1)[0]) for f in pan(8, 1)[4:]],
        [],
    ),
    "a rollout that freezes": (noisy(pan() + pan()[-1:] * 8), ["freezes_part_way"]),
    "a pause": (pan()[:4] + pan()[3:4] * 8 + pan()[4:], []),
    "a still with grain": (noisy(pan(1) * 8), ["frozen"]),
    "black, then a still": ([BLACK] + pan(1) * 8, ["blank_frames", "frozen"]),
}


@pytest.mark.parametrize("name", CLIPS)
def test_flags(name):
    frames, expected = CLIPS[name]
    assert watch(video_of(frames, 10))[1]() == expected


@pytest.mark.parametrize(("read", "decodes"), [(16, 1), (3, 2)])
def test_the_video_is_decoded_again_only_if_no_reader_reached_its_end(read, decodes):
    class Counted(list):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    frames = Counted(pan() + pan(seed=1))
    watched, flags = watch(replace(video_of(pan(16), 10), held=frames))
    list(zip(range(read), watched.frames(), strict=False))
    assert (flags(), frames.passes) == (["cuts"], decodes)

import hashlib
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metric_impl.errors import Failed
from metric_impl.inputs.video import open_video
from metric_impl.passes.phyfps.evidence import analysis_frames, measure_phyfps
from tests.phyfps.support import CASES, RECORDED, parameters

SMALL = parameters(resolution=8)


class CountingVideo:
    """Frame n is filled with n."""

    path = "clip.mp4"

    def __init__(self, frame_count):
        self.frame_count, self.decoded = frame_count, 0

    def frames(self):
        for self.decoded in range(1, self.frame_count + 1):  # noqa: B020
            yield np.full((4, 6, 3), self.decoded - 1, np.uint8)


def network(estimate):
    return SimpleNamespace(device="cpu", log_fps=lambda windows: map(estimate, windows))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_network_sees_the_recorded_frames(case):
    video, settings = (
        open_video(RECORDED / case["clip"]),
        parameters(resolution=case["parameters"]["resolution"]),
    )
    frames = np.stack(list(analysis_frames(video, settings)))
    assert hashlib.sha256(frames).hexdigest() == case["analysis_rgb_sha256"]
    facts = measure_phyfps(video, settings, network(lambda _: 0.0)).facts
    assert (facts["window_starts"], facts["stretch_factor"]) == (
        case["window_starts"],
        case["stretch_factor"],
    )


@given(frames=st.integers(2, 90), length=st.integers(2, 40), stride=st.integers(1, 45))
def test_windows_start_at_each_stride_and_are_streamed(frames, length, stride):
    video, seen = CountingVideo(frames), []
    settings = SMALL.model_copy(update={"clip_length": length, "stride": stride})
    watch = network(lambda window: seen.append((window[:, 0, 0, 0].tolist(), video.decoded)) or 0.0)
    facts = measure_phyfps(video, settings, watch).facts
    if frames >= length:
        starts = list(range(0, frames - length + 1, stride))
        assert (facts["window_starts"], facts["stretch_factor"]) == (starts, 1)
        assert seen == [(list(range(start, start + length)), start + length) for start in starts]
    else:
        assert len(seen) == 5
        assert (seen[0][0][0], seen[-1][0][-1]) == (0, frames - 1)
        assert facts["stretch_factor"] * (frames - 1) == pytest.approx(length + 4 * stride - 1)


@pytest.mark.parametrize(
    ("frames", "value", "reason"),
    [(1, 3.0, "too_few_frames"), *((30, value, "non_finite_phyfps") for value in (math.nan, -math.inf, 1e3))],
)
def test_failures(frames, value, reason):
    with pytest.raises(Failed) as failure:
        measure_phyfps(CountingVideo(frames), SMALL, network(lambda _: value))
    assert failure.value.reason == reason

import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch

from metric_impl.errors import Failed
from metric_impl.evidence import Evidence
from metric_impl.inputs.video import Video
from metric_impl.passes.motion.pictures import MaskSequence, speeds_from_bytes
from tests.motion.support import ALIGNMENT, STAGES, Replay, WatchedFlow, measure, scene


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return scene(tmp_path_factory.mktemp("clip"), pan=2, speed=4, frames=5)


@pytest.fixture(scope="module")
def whole(clip):
    return measure(*clip)


@pytest.fixture
def decodes(monkeypatch):
    """Weak references to the frames of each decode."""
    made, original = [], Video.frames

    def frames(video):
        made.append([])
        for frame in original(video):
            made[-1].append(weakref.ref(frame))
            yield frame

    monkeypatch.setattr(Video, "frames", frames)
    return made


def raising(error, at):
    def alter(pair, field):
        if pair == at:
            raise error
        return field

    return WatchedFlow(alter)


def test_evidence_holds_what_the_app_draws(clip, whole):
    stored = MaskSequence.from_arrays(whole["masks"].arrays)
    assert np.array_equal(list(stored), clip[1][:-1])
    assert whole["masks"].facts == {"instances": 1, "alignment": ALIGNMENT}
    assert whole["contrast"].facts["alignment"] == ALIGNMENT
    assert whole["contrast"].facts["foreground_fractions"] == [68 * 68 / (256 * 160)] * 4
    speeds = speeds_from_bytes(whole["flow"].arrays["speeds"])
    assert speeds.shape == (4, 40, 64)
    assert speeds[0, 16, 16] == pytest.approx(4, rel=0.1)
    assert speeds[0, 30, 50] == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(("max_side", "passes"), [(1920, 1), (256, 1), (200, 2)])
def test_one_decode_and_below_the_cap_one_flow_pass(clip, decodes, max_side, passes):
    network, tracker = WatchedFlow(), Replay(clip[1])
    results = measure(*clip, max_side=max_side, flow_network=network, tracker=tracker)
    assert [type(results[stage]) for stage in STAGES] == [Evidence] * 3
    assert (len(decodes), network.passes, tracker.steps) == (1, passes, 4)


@pytest.mark.parametrize("max_side", [1920, 200])
def test_a_stage_gives_the_same_alone_as_in_company(clip, max_side):
    video, masks = clip
    together = measure(video, masks, max_side=max_side)
    alone = {
        **measure(video, masks, ["masks"], flow_network=None),
        **measure(video, masks, ["flow"], max_side=max_side, tracker=None, prompts=None),
        **measure(
            video, masks, ["contrast"], max_side=max_side, tracker=None, stored_masks=together["masks"]
        ),
    }
    for stage in STAGES:
        assert alone[stage].facts == together[stage].facts
        np.testing.assert_equal(alone[stage].arrays, together[stage].arrays)


@pytest.mark.parametrize("max_side", [1920, 114])
@pytest.mark.parametrize("broken", [None, "tracker", "flow"])
def test_memory_is_flat_even_after_a_failure(tmp_path, decodes, monkeypatch, max_side, broken):
    video, masks = scene(tmp_path, frames=24, width=128, height=96)
    fields, alive = [], []

    def alter(pair, field):
        if broken == "flow" and pair == 1:
            raise MemoryError
        fields.append(weakref.ref(field))
        return field

    def counting(video, frames=Video.frames):
        for frame in frames(video):
            alive.append(sum(reference() is not None for reference in [*decodes[0], *fields]))
            yield frame

    monkeypatch.setattr(Video, "frames", counting)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)  # Each core holds a pair.
    masks = [masks[0], MemoryError()] if broken == "tracker" else masks
    measure(video, masks, max_side=max_side, flow_network=WatchedFlow(alter))
    assert len(alive) == 24
    assert max(alive) <= 8


def test_flow_outlives_the_tracker(clip, whole):
    error = MemoryError()
    results = measure(clip[0], [*clip[1][:2], error])
    assert results["masks"] is results["contrast"] is error
    assert results["flow"].facts == whole["flow"].facts


@pytest.mark.parametrize("pair", [0, 3])
def test_masks_outlive_the_flow_network(clip, whole, pair):
    error = RuntimeError("out of memory")
    results = measure(*clip, flow_network=raising(error, at=pair))
    assert results["flow"] is results["contrast"] is error
    np.testing.assert_equal(results["masks"].arrays, whole["masks"].arrays)


@pytest.mark.parametrize("wanted", [STAGES, ("masks",)])
def test_a_missing_last_frame_fails_every_stage(clip, wanted):
    results = measure(replace(clip[0], frame_count=6), clip[1], wanted)
    assert {stage: error.reason for stage, error in results.items()} == dict.fromkeys(
        wanted, "truncated_video"
    )


def test_an_interrupt_is_not_a_result(clip):
    with pytest.raises(KeyboardInterrupt):
        measure(*clip, flow_network=raising(KeyboardInterrupt(), at=1))


@pytest.mark.parametrize("value", [torch.nan, torch.inf, 1e30])
def test_one_bad_vector_fails_both_metrics_even_in_a_skipped_pair(clip, value):
    def spoil(pair, field):
        field[1, 7, 9] = value if pair == 2 else 0
        return field

    results = measure(clip[0], np.zeros_like(clip[1]), flow_network=WatchedFlow(spoil))
    assert results["flow"].reason == results["contrast"].reason == "non_finite_flow"


def test_one_frame_is_too_few(tmp_path):
    results = measure(*scene(tmp_path, frames=1))
    assert [(type(error), error.reason) for error in results.values()] == [(Failed, "too_few_frames")] * 3


def test_the_cap_can_leave_frames_too_small(tmp_path):
    results = measure(*scene(tmp_path, width=640, height=96), max_side=114)
    assert results["flow"].reason == results["contrast"].reason == "frames_too_small"
    assert "flow.max_side" in results["flow"].message
    assert isinstance(results["masks"], Evidence)

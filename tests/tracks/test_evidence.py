"""The draws, limits and arithmetic around the networks."""

import hashlib
import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from metric_impl.errors import Failed
from metric_impl.inputs.video import Video, open_video
from metric_impl.passes.tracks import evidence as tracks
from metric_impl.passes.tracks.metrics import average_jaccard
from tests.tracks.recordings import EXPECTED, RECORDED, parameters


class StillPoints:
    """Leaves each point where it was queried, and remembers what it was asked."""

    def track(self, frames, queries_tyx):
        self.frames, self.queries_tyx = frames, queries_tyx
        self.positions = np.repeat(queries_tyx[:, None, :0:-1], len(frames), axis=1).astype(np.float32)
        track, frame = np.ogrid[: len(queries_tyx), : len(frames)]
        patterned = (track + 1) * (frame + 3) % 7 < track % 5
        return self.positions, np.where(track % 11 == 0, frame == track % len(frames), patterned)

    def reconstruct(self, support, visible, queries_txy):
        self.support, self.queries_txy = support, queries_txy
        positions = np.repeat(queries_txy[:, None, 1:], support.shape[1], axis=1)
        return positions, np.ones_like(positions)


def clip(folder, frame_count):
    """Frame t has the grey level t."""
    path = folder / "clip.mkv"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 24, (64, 48))
    for level in range(frame_count):
        writer.write(np.full((48, 64, 3), level, np.uint8))
    writer.release()
    return Video(path, 64, 48, frame_count, 24.0)


def digest(array, dtype="<i4"):
    return hashlib.sha256(array.astype(dtype).tobytes()).hexdigest()


def score(*arrays):
    return average_jaccard(
        {"seed": "0", "frames_used": 0, "support_count": 0, "target_count": 0, **tracks.count_points(*arrays)}
    )


@pytest.mark.parametrize("case", EXPECTED["draws"]["cases"], ids=lambda case: case["seed"])
def test_draws(case, tmp_path):
    class Numbered(StillPoints):
        def track(self, frames, queries_tyx):
            positions, visible = super().track(frames, queries_tyx)
            positions[..., 0] = np.arange(len(positions))[:, None]
            return positions, visible

    network, video = Numbered(), clip(tmp_path, case["frame_count"])
    evidence = tracks.measure_tracks(video, case["sample_id"], parameters(2048, 2048), network)
    permutation = np.concatenate([network.queries_txy[:, 1], network.support[:, 0, 0]]) * 256 - 0.5

    assert evidence.facts["seed"] == case["seed"]
    assert digest(network.queries_tyx) == case["queries_sha256"]
    assert digest(permutation) == case["permutation_sha256"]
    assert digest(network.queries_txy[:, 0]) == case["query_frames_sha256"]


def test_scoring():
    recorded, expected = np.load(RECORDED / "scoring.npz"), EXPECTED["scoring"]["expected"]
    length, tolerance = recorded["visible"].shape[1], EXPECTED["scoring"]["tolerance"]
    raw, details, _ = score(
        tracks.unit_coordinates(recorded["tracks"]),
        recorded["visible"],
        recorded["pred_tracks"][:, :length],
        tracks.decoded_visibility(recorded["pred_logits"][:, :length]),
    )
    assert raw == pytest.approx(expected["raw"], abs=tolerance)
    for name in ("jaccard_by_threshold", "occlusion_accuracy"):
        assert details[name] == pytest.approx(expected[name], abs=tolerance)


def test_resized_frames():
    frames = tracks.read_frames(open_video(RECORDED / "metric_a.mkv"), 150)
    assert digest(frames, "u1") == EXPECTED["metric_a"]["expected"]["frames_sha256"]


@pytest.mark.parametrize("limit", [150, 2])
def test_only_the_first_frames_are_decoded(limit, tmp_path, monkeypatch):
    decoded, decode = [], Video.frames
    monkeypatch.setattr(
        Video, "frames", lambda video: (decoded.append(1) or frame for frame in decode(video))
    )
    network = StillPoints()
    evidence = tracks.measure_tracks(clip(tmp_path, 160), "long", parameters(8, 70, limit), network)

    assert network.frames[:, 0, 0, 0].tolist() == list(range(limit))
    assert len(decoded) == evidence.facts["frames_used"] == limit
    assert evidence.facts["scored_points"] == 70 * (limit - 1)
    assert json.loads(json.dumps(evidence.facts)) == evidence.facts
    assert {name: (array.shape, array.dtype) for name, array in evidence.arrays.items()} == {
        "tracks": ((64, limit, 2), np.float16),
        "reconstructed": ((64, limit, 2), np.float16),
        "visible": ((64, limit), bool),
        "predicted_visible": ((64, limit), bool),
    }


def test_one_frame_fails(tmp_path):
    with pytest.raises(Failed, match="at least 2 frames") as failure:
        tracks.measure_tracks(clip(tmp_path, 1), "still", parameters(8, 8), StillPoints())
    assert failure.value.reason == "too_few_frames"


@pytest.mark.parametrize(("method", "output"), [("track", 0), ("reconstruct", 0), ("reconstruct", 1)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_finite_fail(method, output, value, tmp_path):
    network = StillPoints()
    original = getattr(network, method)

    def spoiled(*arguments):
        outputs = original(*arguments)
        outputs[output][-1, -1, -1] = value
        return outputs

    setattr(network, method, spoiled)
    with pytest.raises(Failed) as failure:
        tracks.measure_tracks(clip(tmp_path, 3), "broken", parameters(8, 8), network)
    assert failure.value.reason == "non_finite_tracks"


visibilities = arrays(bool, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=9))


@settings(derandomize=True, deadline=None)
@given(visible=visibilities, seed=st.integers(0, 2**64 - 1))
def test_query_frames_equal_one_choice_a_track(visible, seed):
    random = np.random.default_rng(seed)
    expected = [random.choice(np.flatnonzero(row)) if row.any() else 0 for row in visible]
    assert tracks.draw_visible_frames(np.random.default_rng(seed), visible).tolist() == expected


@settings(derandomize=True, deadline=None)
@given(visible=visibilities)
def test_a_reconstruction_wrong_in_frame_0_alone_is_perfect_unless_nothing_is_visible(visible):
    positions = np.zeros((*visible.shape, 2), np.float32)
    reconstructed, predicted = positions.copy(), visible.copy()
    reconstructed[:, 0], predicted[:, 0] = 1, ~visible[:, 0]
    raw, details, _ = score(positions, visible, reconstructed, predicted)
    assert raw == float(visible[:, 1:].any())
    assert details["occlusion_accuracy"] == 1

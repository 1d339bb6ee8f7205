"""No published file of these networks is at hand, so classical methods stand in for working weights."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from metric_impl.networks.dis import DisFlow
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe
from metric_impl.verify.selftest import behaviour
from metric_impl.weights.checkpoints import locate, provenance, trust
from metric_impl.weights.containers import write_generated
from tests.weights.support import publish


class Classical:
    """Follows each frame's shift by phase correlation, and reconstructs a track as a straight line."""

    def track(self, frames, queries_tyx):
        grey = frames.mean(axis=3)
        shifts = np.array([cv2.phaseCorrelate(grey[0].copy(), frame.copy())[0] for frame in grey])
        positions = queries_tyx[:, None, :0:-1] + shifts - shifts[queries_tyx[:, 0], None]
        return positions.astype(np.float32), np.ones(positions.shape[:2], bool)

    def reconstruct(self, support, visible, queries_txy):
        speed = np.diff(support, axis=1).mean(axis=(0, 1))
        tracks = (
            queries_txy[:, None, 1:] + (np.arange(support.shape[1]) - queries_txy[:, :1])[..., None] * speed
        )
        return tracks, np.full(tracks.shape, 9.0)


def test_methods_that_work_pass():
    assert behaviour.pan_gives_its_flow(DisFlow()).passed
    assert behaviour.shift_gives_its_tracks(Classical()).passed
    assert behaviour.smooth_beats_shuffled(Classical()).passed


def test_an_autoencoder_that_ignores_motion_fails():
    def nowhere(support, visible, queries):
        return np.full((2, len(queries), support.shape[1], 2), 9.0)

    assert not behaviour.smooth_beats_shuffled(
        SimpleNamespace(track=Classical().track, reconstruct=nowhere)
    ).passed


@pytest.mark.parametrize(
    ("fps", "passed"), [(1, False), (10, True), (60, True), (200, False), (np.nan, False)]
)
def test_a_rate_must_lie_in_the_trained_range(fps, passed):
    network = SimpleNamespace(log_fps=lambda windows: [np.log(fps)])
    assert behaviour.rate_is_in_the_trained_range(network).passed == passed


def test_a_published_file_that_misbehaves_is_unofficial_until_it_passes(folder, monkeypatch, cli):
    def unofficial_because():
        return Recipe.with_local_weights(load_protocol()).unofficial_because("motion_magnitude")

    publish(monkeypatch, "sea_raft", write_generated("sea_raft", folder).read_bytes())
    assert unofficial_because() is None
    pulled = cli("weights", "pull", "sea_raft", "--json")
    assert (pulled.exit_code, pulled.rows[0]["state"]) == (1, "failed")
    assert "median error of the flow" in pulled.rows[0]["message"]
    assert "sea_raft" in unofficial_because()

    monkeypatch.setattr(behaviour, "build_network", lambda *_: DisFlow())
    assert cli("weights", "pull", "sea_raft").exit_code == 0
    assert unofficial_because() is None
    assert "Checking" not in cli("weights", "pull", "sea_raft").stderr


def test_a_generated_tracker_fails_and_the_autoencoder_is_not_blamed(generated_weights):
    names = "bootstapir", "track_autoencoder"
    for name in names:
        trust(name, locate(name).sha256, "downloaded")
    check = behaviour.check_weights("bootstapir", "cpu")
    assert check.error > 3 * check.tolerance
    assert behaviour.check_weights("track_autoencoder", "cpu") is None
    assert [locate(name).published for name in names] == [False, True]
    assert provenance("bootstapir", locate("bootstapir").sha256) == "downloaded"

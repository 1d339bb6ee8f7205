"""No published file of these networks is at hand, so classical methods stand in for working weights."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from metric_impl.networks.dis import DisFlow
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe
from metric_impl.verify.selftest import behaviour
from metric_impl.weights.checkpoints import locate, provenance, record_check, trust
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
    assert behaviour.pan_is_reconstructed(Classical()).passed


def test_an_autoencoder_that_ignores_motion_fails():
    def nowhere(support, visible, queries):
        return np.full((2, len(queries), support.shape[1], 2), 9.0)

    assert not behaviour.pan_is_reconstructed(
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


def downloaded(*names):
    for name in names:
        trust(name, locate(name).sha256, "downloaded")


def test_a_generated_tracker_fails_and_the_autoencoder_is_not_blamed(generated_weights):
    names = "bootstapir", "track_autoencoder"
    downloaded(*names)
    tracks, reconstruction = (behaviour.check_weights(name, "cpu") for name in names)
    assert tracks.error > 3 * tracks.tolerance
    assert not reconstruction.passed
    assert [locate(name).published for name in names] == [False, True]
    assert provenance("bootstapir", locate("bootstapir").sha256) == "downloaded"


def test_a_figure_that_is_only_unexpected_locks_no_file_out(generated_weights, monkeypatch, cli):
    slow_motion = SimpleNamespace(log_fps=lambda windows: [np.log(200)])
    monkeypatch.setattr(behaviour, "build_network", lambda *_: slow_motion)
    monkeypatch.setattr("metric_impl.verify.selftest.phyfps.checks", lambda device: [])
    assert cli("weights", "pin", "chronometer").exit_code == 1, "generated weights never count"

    downloaded("chronometer")
    record_check("chronometer", locate("chronometer").sha256, "An earlier release refused it.")
    pulled = cli("weights", "pull", "chronometer", "--json")
    assert (pulled.exit_code, pulled.rows[0]["state"]) == (0, "published")
    assert "is 1.2 and should be 0.2 at most" in " ".join(pulled.stderr.split())
    tested = cli("selftest", "--network", "phyfps", "--device", "cpu", "--json")
    assert (tested.exit_code, [row["status"] for row in tested.rows]) == (0, ["unexpected"])
    assert locate("chronometer").published


def test_a_failing_device_leaves_no_unchecked_file_published(folder, monkeypatch, cli):
    def crash(*_):
        raise RuntimeError(f"CUDA error: an illegal memory access was encountered, in {folder}")

    publish(monkeypatch, "sea_raft", write_generated("sea_raft", folder).read_bytes())
    monkeypatch.setattr(behaviour, "build_network", crash)
    pulled = cli("weights", "pull", "sea_raft", "--json")
    assert (pulled.exit_code, pulled.rows[0]["state"]) == (1, "failed")
    assert "illegal memory access" in pulled.rows[0]["message"]
    assert "--device cpu" in pulled.rows[0]["message"]

    monkeypatch.setattr(behaviour, "build_network", lambda *_: DisFlow())
    assert cli("weights", "pull", "sea_raft").exit_code == 0

    monkeypatch.setattr(behaviour, "build_network", crash)
    monkeypatch.setattr("metric_impl.verify.selftest.flow.checks", lambda device: [])
    report = cli("selftest", "--network", "flow", "--device", "cpu")
    assert report.exit_code == 1
    assert "RuntimeError" in report.stdout
    assert str(folder) not in report.stdout
    assert locate("sea_raft").published, "a file that has passed is not blamed for the device"

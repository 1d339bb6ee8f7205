"""`score` and `selftest`, as a user runs them."""

import re

import numpy as np
import pytest

from metric_impl.networks.trajan import Trajan
from metric_impl.registry import load_registry
from metric_impl.verify.selftest import tracks as tracks_selftest
from metric_impl.weights.tensors import generate
from tests.tracks.recordings import EXPECTED, RECORDED, assert_within


def test_score_matches_the_recorded_metric(cli, generated_weights, monkeypatch):
    case, recorded = EXPECTED["metric_a"], np.load(RECORDED / "metric_a.npz")
    expected, tolerance, calls = case["expected"], case["tolerance"], {}

    def watch(name):
        method = getattr(Trajan, name)

        def watched(network, *arguments):
            calls[name] = arguments, method(network, *arguments)
            return calls[name][1]

        monkeypatch.setattr(Trajan, name, watched)

    watch("track")
    watch("reconstruct")
    result = cli(
        *("score", str(RECORDED / case["clip"]), "--metric", "trajan", "--device", "cpu", "--json"),
        *("--sample-id", case["parameters"]["sample_id"]),
        *("--set", "tracks.support_count=64", "--set", "tracks.target_count=96"),
    )

    assert result.exit_code == 0, result.stderr
    (row,) = result.rows
    details = row["details"]
    assert (row["metric"], row["status"], row["official"]) == ("trajan", "scored", False)
    assert row["normalized"] == row["raw"] == pytest.approx(expected["raw"], abs=tolerance["raw"])
    assert details["jaccard_by_threshold"] == pytest.approx(
        expected["jaccard_by_threshold"], abs=tolerance["jaccard_by_threshold"]
    )
    assert (details["seed"], details["frames_used"]) == (expected["seed"], expected["frame_count"])
    assert details["evaluation_query_mode"] == "strided_from_first_frame"

    (_, queries_tyx), (pixels, visible) = calls["track"]
    (support, _, queries_txy), _ = calls["reconstruct"]
    assert np.array_equal(queries_tyx, recorded["queries_tyx"])
    assert np.array_equal(visible, recorded["visible"])
    assert_within(pixels, recorded["tracks"], tolerance["tracks"])
    units, permutation = (pixels + 0.5) / 256, recorded["permutation"]
    assert np.array_equal(support, units[permutation[96:]])
    assert np.array_equal(queries_txy[:, 0], recorded["query_frames"])
    assert np.array_equal(queries_txy[:, 1:], units[permutation[:96], recorded["query_frames"]])


@pytest.mark.parametrize("alias", ["trajan_average_jaccard", "trajectory_reconstruction_quality"])
def test_aliases(alias):
    assert load_registry().metric(alias).name == "trajan"


def test_selftest_passes(cli):
    result = cli("selftest", "--network", "tracks", "--device", "cpu")
    assert result.exit_code == 0, result.stderr
    assert result.stdout.count("passed") == 9
    assert "Tolerance" in result.stdout
    assert "All 9 checks passed" in result.stderr
    assert re.search(
        r"WorldAtlas \d.*jax \d.*torch \d.*Device: cpu.*tracks, [\d.]+ s", result.stdout, re.DOTALL
    )
    assert "/" not in result.stdout


def test_selftest_fails_on_spoiled_tensors(cli, monkeypatch):
    def spoiled(checkpoint):
        tensors = generate(checkpoint)
        if checkpoint == "bootstapir":
            tensors["tapir/~/pips_mlp_mixer/block_7/mlp1_up/w"] *= 1.05
        else:
            tensors["compressor/bias"][0] = np.nan
        return tensors

    monkeypatch.setattr(tracks_selftest, "generate", spoiled)
    result = cli("selftest", "--network", "tracks", "--device", "cpu", "--json")

    assert result.exit_code == 1
    errors = {row["quantity"]: row["error"] for row in result.rows if row["status"] == "failed"}
    assert set(errors) == {"positions (px)", "logits", "latents"}
    assert errors["latents"] is None
    assert "3 of 9 checks failed" in result.stderr


def test_selftest_says_how_to_get_the_weights_of_masks(cli, monkeypatch):
    monkeypatch.setattr("metric_impl.verify.selftest.masks.locate", lambda name: None)
    result = cli("selftest", "--network", "masks", "--json")
    assert [(row["network"], row["status"]) for row in result.rows] == [("masks", "skipped")]
    assert "worldatlas weights pull" in result.stderr
    assert result.exit_code == 1


def test_selftest_refuses_an_unknown_network(cli):
    result = cli("selftest", "--network", "depth")
    assert result.exit_code == 2
    assert "phyfps" in result.stderr

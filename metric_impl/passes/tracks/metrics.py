"""TRAJAN: the Average Jaccard between point tracks and their reconstruction."""

from statistics import fmean

from metric_impl.metrics.base import Measurement, Metric
from metric_impl.passes.tracks.records import TrackFacts

REPORTED_FACTS = (
    "seed",
    "frames_used",
    "support_count",
    "target_count",
    "scored_points",
    "visible_points",
    "predicted_visible_points",
)


def average_jaccard(facts: TrackFacts) -> Measurement:
    positives = facts["visible_points"] + facts["predicted_visible_points"]
    jaccards = {
        threshold: hits / (positives - hits) if positives else 0.0
        for threshold, hits in facts["true_positives"].items()
    }
    details = {
        "jaccard_by_threshold": jaccards,
        "occlusion_accuracy": facts["agreeing_points"] / facts["scored_points"],
        "evaluation_query_mode": "strided_from_first_frame",
        **{name: value for name, value in facts.items() if name in REPORTED_FACTS},
    }
    return Measurement(fmean(jaccards.values()), details)


METRICS = (
    Metric(
        name="trajan",
        title="TRAJAN",
        stage="tracks",
        measure=average_jaccard,
        unit="Average Jaccard",
        summary=(
            "How well an autoencoder trained on real motion reconstructs the video's point tracks. "
            "Jitter, morphing and objects that flicker in and out lower it. "
            "It does not judge identity, the prompt, or impossible events that track smoothly."
        ),
        bounds=(0.0, 1.0),
        aliases=("trajan_average_jaccard", "trajectory_reconstruction_quality"),
    ),
)

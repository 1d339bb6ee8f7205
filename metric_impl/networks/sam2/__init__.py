"""SAM 2.1 (Ravi et al., 2024), for inference: masks from clicks, and masks followed through a video."""

from metric_impl.networks.sam2.segmenter import Sam2Segmenter
from metric_impl.networks.sam2.tracker import Sam2Tracker

__all__ = ["Sam2Segmenter", "Sam2Tracker"]

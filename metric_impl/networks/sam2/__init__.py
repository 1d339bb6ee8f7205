"""SAM 2.1 mask propagation (Ravi et al., 2024), through transformers."""

from metric_impl.networks.sam2.tracker import Sam2Tracker

__all__ = ["Sam2Tracker"]

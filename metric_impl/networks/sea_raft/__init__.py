"""SEA-RAFT optical flow (Wang et al., 2024), for inference."""

from metric_impl.networks.sea_raft.stream import SeaRaft

__all__ = ["SeaRaft"]

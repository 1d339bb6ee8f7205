"""`worldatlas bench`. It is written in `metric_impl`, so that it also runs without Dagster."""

from metric_impl.verify.bench.command import bench

__all__ = ["bench"]

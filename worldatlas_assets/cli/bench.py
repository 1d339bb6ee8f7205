"""Time each network from file to score; with --reference, against its authors' code too."""

# It is written in `metric_impl`, so that it also runs without Dagster.
from metric_impl.verify.bench.command import bench as bench

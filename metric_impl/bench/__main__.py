"""`python -m metric_impl.bench`: the benchmark without the rest of WorldAtlas."""

import sys

import typer

from metric_impl.bench.command import bench
from metric_impl.errors import CannotRun

if __name__ == "__main__":
    try:
        typer.run(bench)
    except CannotRun as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)

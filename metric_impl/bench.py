"""`python -m metric_impl.bench`: the benchmark without the rest of WorldAtlas."""

import sys

import typer

from metric_impl.errors import CannotRun
from metric_impl.host import tune_process
from metric_impl.verify.bench.command import bench

if __name__ == "__main__":
    tune_process()
    try:
        typer.run(bench)
    except CannotRun as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)

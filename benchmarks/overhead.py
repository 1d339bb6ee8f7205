"""What the pipeline adds to the networks' time on a cold run: python benchmarks/overhead.py WORKSPACE

Start-up (imports, loading the networks, creating Dagster's tables) is left out of both.
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

from metric_impl import engine
from metric_impl.loading import load_network
from worldatlas_assets.cli.run import run
from worldatlas_assets.orchestration import launcher
from worldatlas_assets.planning.planner import Planner

root = Path(sys.argv[1]).resolve()
if (root / "store").exists():
    sys.exit(f"{root} has been run before. Make a new workspace with `worldatlas init`.")
recipe = Planner(root).recipe
for stage in recipe.registry.stages_of(recipe.protocol.metrics):
    load_network(recipe.registry.stages[stage].work, recipe, engine.resolve_device())
launcher.open_instance(root).dispose()
scoring = []


def timed(job, device, run_job=engine.run_job):
    began = time.perf_counter()
    outcomes = run_job(job, device)
    scoring.append(time.perf_counter() - began)
    return outcomes


with patch.object(engine, "run_job", timed):
    started = time.perf_counter()
    run(root)
    rest = time.perf_counter() - started - sum(scoring)
print(f"decoding and networks {sum(scoring):.1f} s, all else {rest:.1f} s: {rest / sum(scoring):.1%}")

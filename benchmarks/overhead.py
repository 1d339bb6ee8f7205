"""What the pipeline adds to the networks' time on a cold run: python benchmarks/overhead.py WORKSPACE

Start-up (imports, loading the networks, creating Dagster's tables) is left out of both.
"""

import sys
import time
from pathlib import Path

from worldatlas_assets.cli.run import run
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.orchestration import launcher  # noqa: F401 (imported before the clock starts)
from worldatlas_assets.orchestration.instance import open_instance
from worldatlas_assets.planning.planner import Planner

root = Path(sys.argv[1]).resolve()
if (root / "store").exists():
    sys.exit(f"{root} has been run before. Make a new workspace with `worldatlas init`.")
planner = Planner(root)
stages = planner.registry.stages_of(planner.protocol.metrics)
with Pipeline(planner, "cpu") as pipeline, open_instance(root):
    # One video loads the networks, and the worker then waits for the timed run.
    first = planner.catalog.entries(planner.catalog.partitions[0])[0]
    pipeline.dispatcher.compute("Warming up", [(first, stages)], False, pipeline.progress)
for path in planner.evidence.folder.rglob("*.npz"):
    path.unlink()

started = time.perf_counter()
run(root, device="cpu")
total, evidence = time.perf_counter() - started, Planner(root).evidence
# The stages of a pass all carry that pass's time.
one_a_pass = [together[-1] for together in planner.registry.passes_of(stages).values()]
outcomes = (evidence.read(stage, key, arrays=False) for stage in one_a_pass for key in evidence.keys(stage))
scoring = sum(getattr(outcome, "facts", {}).get("seconds", 0) for outcome in outcomes)
print(f"the passes {scoring:.1f} s, all else {total - scoring:.1f} s: {total / scoring - 1:.1%}")

"""A calibration-only backfill in the UI, from click to publication: python benchmarks/backfill.py FOLDER

FOLDER is a workspace that benchmarks/scale.py has made. This changes its calibrations.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

from metric_impl.protocol import load_protocol
from tests.orchestration.support import eventually
from tests.orchestration.ui import serving
from tests.pipeline.suites import Bench

bench = Bench(Path(sys.argv[1]).resolve())
if not (bench.root / "clip.mp4").exists():
    sys.exit(f"{bench.root} was not made by benchmarks/scale.py.")
top = round(0.9 + time.time() % 100 / 1000, 6)
bench.override(*(f"{metric}.calibration.scores = [{1 - top}, {top}]" for metric in load_protocol().metrics))
PUBLISHED = f"""SELECT bool_and(calibration.scores[2] = {top} AND NOT stale)
    FROM metrics JOIN cells USING (revision, metric) JOIN protocols USING (revision) WHERE is_current"""
PLAN = """{ assetNodeOrError(assetKey: {path: ["plan"]}) {
    ... on AssetNode { assetMaterializations(limit: 1) { description timestamp } } } }"""

began = time.time()
with TemporaryDirectory() as scratch, serving(bench, Path(scratch)) as ui:

    def fresh_plan():
        events = ui.ask(PLAN)["assetNodeOrError"]["assetMaterializations"]
        return events and int(events[0]["timestamp"]) > 1000 * began and events[0]["description"]

    print(eventually(fresh_plan))
    clicked = time.perf_counter()
    ui.backfill_what_is_stale()
    eventually(lambda: time.sleep(0.5) or bench.query(PUBLISHED) == [(True,)])
    print(f"published {time.perf_counter() - clicked:.0f} s after the click")
    eventually(lambda: not ui.runs("STARTED"))

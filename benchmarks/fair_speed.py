"""Seconds a clip under `fair`, through each interface: python benchmarks/fair_speed.py WORKSPACE

The workspace's cases need masks. It is only read: `run` starts afresh in a temporary one.
Each figure includes the program's start. OMP_NUM_THREADS=1 gives one core's rate.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median_low

from PIL import Image

from metric_impl.inputs.video import open_video
from worldatlas_assets.planning.planner import Planner

COMMAND = Path(sys.executable).with_name("worldatlas")
LIBRARY = """
import json, sys, metric_impl
for scores in metric_impl.score_videos(json.loads(sys.argv[1]), protocol="fair"):
    assert all(score.status == "scored" for score in scores.values()), scores
"""


def timed(*command):
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def items_of(planner, folder):
    """Each video, with its case's masks at its size."""
    entries = (
        entry for partition in planner.catalog.partitions for entry in planner.catalog.entries(partition)
    )
    for number, entry in enumerate(entry for entry in entries if hasattr(entry.video, "path")):
        video, masks = open_video(Path(entry.video.path)), []
        for file in entry.mask_source().files:
            masks.append(str(folder / f"{number}-{len(masks)}.png"))
            Image.open(file).resize((video.width, video.height), Image.Resampling.NEAREST).save(masks[-1])
        yield (video.width, video.height), {"video": str(video.path), "masks": masks}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--through", action="append", choices=["run", "score", "score_videos"])
    given = parser.parse_args()
    planner = Planner(given.workspace.resolve())
    with tempfile.TemporaryDirectory() as name:
        folder, settings = Path(name), planner.workspace.settings
        sizes, items = zip(*items_of(planner, folder), strict=True)
        # `score` takes one mask for all its videos, so it gets those of the median size, over and over.
        middle = median_low((width * height, (width, height)) for width, height in sizes)[1]
        alike = [item for size, item in zip(sizes, items, strict=True) if size == middle]
        videos = [item["video"] for item in islice(cycle(alike), len(items))]
        sources = [f"--{key}={planner.root / getattr(settings, key)}" for key in ("manifest", "predictions")]
        timed(COMMAND, "init", folder / "fresh", "--protocol=fair", *sources)
        commands = {
            "run": [COMMAND, "run", "-w", folder / "fresh"],
            "score": [COMMAND, "score", "--protocol=fair", "--mask", alike[0]["masks"][0], *videos],
            "score_videos": [sys.executable, "-c", LIBRARY, json.dumps(items)],
        }
        print(f"{len(items)} clips. Those for `score` are {middle[0]}×{middle[1]}.")
        for through in given.through or commands:
            print(f"{through}: {timed(*commands[through]) / len(items):.2f} s a clip", flush=True)


if __name__ == "__main__":
    main()

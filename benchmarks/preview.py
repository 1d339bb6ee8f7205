"""Seconds that the preview protocol takes on a clip of yours: python benchmarks/preview.py CLIP

Its first five seconds are scaled to each size. Every figure is a fresh process, from start to exit.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.video import open_video

SIZES = {"480p": (832, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
WORLDATLAS = Path(sys.executable).with_name("worldatlas")
LIBRARY = """
import json, sys
from metric_impl import score_video
for score in score_video(sys.argv[1], protocol="preview", masks=sys.argv[2:]).values():
    print(json.dumps({"status": score.status}))
"""


def prepare(folder, source, size, seconds, instances):
    """One model's one video, with upright ellipses side by side as its masks."""
    clip, masks = folder / "videos" / "model" / "video_dynamic" / "clip.mp4", []
    clip.parent.mkdir(parents=True)
    fps = round(source.fps or 24)
    frames = islice(source.frames(), round(seconds * fps))
    write_h264(clip, (cv2.resize(frame, size) for frame in frames), fps)
    (width, height), (y, x) = size, np.ogrid[: size[1], : size[0]]
    for index in range(instances):
        masks.append(folder / "masks" / f"{index}.png")
        masks[-1].parent.mkdir(exist_ok=True)
        centre = (index + 1) / (instances + 1)
        Image.fromarray(np.hypot((x / width - centre) / 0.08, (y / height - 0.5) / 0.2) < 1).save(masks[-1])
    (folder / "manifest.jsonl").write_text(
        json.dumps({"sample_id": "clip", "suite": "video_dynamic", "mask_path": "masks"}) + "\n"
    )
    return clip, masks


def timed(*command):
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - began, [json.loads(line) for line in done.stdout.splitlines()]


def through(way, folder, clip, masks):
    if way == "library":
        seconds, rows = timed(sys.executable, "-c", LIBRARY, clip, *masks)
    elif way == "score":
        seconds, rows = timed(
            WORLDATLAS, "score", clip, "--protocol=preview", "--json", *(f"--mask={m}" for m in masks)
        )
    else:
        workspace, inputs = (
            folder / "workspace",
            (f"--predictions={folder}/videos", f"--manifest={folder}/manifest.jsonl"),
        )
        timed(WORLDATLAS, "init", workspace, *inputs, "--protocol=preview", "--json")
        seconds, _ = timed(WORLDATLAS, "run", "-w", workspace, "--json")
        _, rows = timed(WORLDATLAS, "sql", "-w", workspace, "--json", "SELECT status FROM scores")
    if [row["status"] for row in rows] != ["scored", "scored"]:
        sys.exit(f"{way} did not score both metrics: {rows}")
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--instances", nargs="+", type=int, default=[1, 5])
    parser.add_argument("--ways", nargs="+", choices=(ways := ["library", "score", "run"]), default=ways)
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    print(
        "| Size | Frames | Instances |", " | ".join(options.ways), "|\n|" + "---|" * (3 + len(options.ways))
    )
    for size, instances in product(options.sizes, options.instances):
        with tempfile.TemporaryDirectory() as scratch:
            clip, masks = prepare(
                Path(scratch), open_video(options.clip), SIZES[size], options.seconds, instances
            )
            cells = [f"{through(way, Path(scratch), clip, masks):.1f}" for way in options.ways]
            print(
                f"| {size} | {open_video(clip).frame_count} | {instances} |",
                " | ".join(cells),
                "|",
                flush=True,
            )

"""Peak memory at 81 and at 810 frames of 832×480, with reduced networks: python benchmarks/memory.py"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

REDUCED = [
    "flow.max_side=256",
    "masks.network=sam2_tiny",
    "masks.image_size=256",
    "phyfps.resolution=16",
    "phyfps.stride=16",
]
METRICS = {"flow": "motion_magnitude", "flow and masks": "motion_accuracy", "phyfps": "physical_fps_error"}
# In a child, or its memory would count as every later command's.
PREPARE = """
import numpy as np
from pathlib import Path
from PIL import Image
from metric_impl.inputs.encode import write_h264
from metric_impl.weights.containers import write_generated

picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 52, 3), np.uint8)).resize((832, 480))
for frames in (81, 810):
    write_h264(Path(f"{frames}.mp4"), (np.roll(picture, t, axis=1) for t in range(frames)), 16)
Image.fromarray(np.pad(np.ones((160, 160), bool), ((160, 160), (336, 336)))).save("mask.png")
for name in ("sea_raft", "chronometer"):
    write_generated(name, Path("weights"))
"""


def peak_megabytes(folder, metric, frames):
    command = [Path(sys.executable).with_name("worldatlas"), "score", f"{frames}.mp4", "--metric", metric]
    command += ["--mask", "mask.png", *(f"--set={assignment}" for assignment in REDUCED)]
    environment = os.environ | {"WORLDATLAS_WEIGHTS": "weights"}
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{metric} failed")
    return usage.ru_maxrss * 1024 // 10**6


with tempfile.TemporaryDirectory() as folder:
    subprocess.run([sys.executable, "-c", PREPARE], cwd=folder, check=True)
    for label, metric in METRICS.items():
        short, long = (peak_megabytes(folder, metric, frames) for frames in (81, 810))
        print(f"{label}: {short} MB at 81 frames, {long} MB at 810", flush=True)

"""A plug-in whose pass misbehaves as a file beside the video tells it to, in whichever process runs it."""

import ctypes
import errno
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from metric_impl.calibration import Calibration
from metric_impl.evidence import Evidence
from metric_impl.inputs.video import Video
from metric_impl.metrics.base import Measurement, Metric
from metric_impl.passes.base import Pass, Stage

FATES = Path(__file__).with_name("fates")


def misbehave(fate, video):
    match fate:
        case "crash":
            ctypes.string_at(0)
        case "lose the gpu":
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
        case "kill the dask worker":
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(600)
        case "io error":
            raise OSError(errno.EIO, "I/O error")
        case "run out of memory":
            raise MemoryError
        case "be replaced":
            shutil.copyfile(video.with_name("case1.mp4"), video)


def frames(video, decode=Video.frames):
    """Stands in for a decoder that crashes on one file, wherever that file is read."""
    if video.held is None and video.path.with_suffix(".poison").exists():
        ctypes.string_at(0)
    return decode(video)


# The tests' own process keeps its decoder.
if "pytest" not in sys.modules:
    Video.frames = frames


def run(clip):
    video = clip.video.path
    name = f"{video.parent.parent.name}-{video.stem}"
    FATES.mkdir(exist_ok=True)
    with (FATES / "log").open("a") as log:
        print(name, os.getpid(), clip.video.held is not None, file=log)
    for path in (FATES / name, FATES / "all"):
        while path.exists() and (fate := path.read_text()):
            if fate.endswith(" once"):
                path.unlink()
            if fate != "stall":
                misbehave(fate.removesuffix(" once"), video)
                break
            (FATES / "stalled").write_text(str(os.getpid()))
            time.sleep(0.1)
    first, second, *_ = clip.video.frames()
    return {"fragile": Evidence({"change": float(abs(second / 255 - first / 255).mean())})}


PASSES = [Pass("fragile", (Stage("fragile", "How much the second frame differs from the first."),), run)]
METRICS = [
    Metric(
        "change",
        "Change",
        "fragile",
        lambda facts: Measurement(facts["change"], {}),
        "grey levels",
        "How much the second frame differs from the first.",
        calibration=Calibration(mean=0, std=1, anchors=[0, 1], scores=[0, 1]),
    )
]

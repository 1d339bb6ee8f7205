import json
from pathlib import Path

from metric_impl.passes.phyfps import PHYFPS
from metric_impl.protocol import load_protocol

RECORDED = Path(__file__).parent / "recorded"
GOLDENS = json.loads((RECORDED / "metric.json").read_bytes())
CASES, TOLERANCES = GOLDENS["cases"], GOLDENS["absolute_tolerance"]
ERROR, PCT_ERROR, CV = NAMES = ("physical_fps_error", "physical_fps_pct_error", "physical_fps_intra_video_cv")


def parameters(**changes):
    return load_protocol("official", {f"phyfps.{key}": value for key, value in changes.items()}).of(PHYFPS)

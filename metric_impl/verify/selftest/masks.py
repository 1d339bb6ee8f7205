"""SAM 2.1 on its published weights, against outputs recorded from Meta's predictor."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from metric_impl.inputs.video import open_video
from metric_impl.networks.interfaces import Mask
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2 import Sam2Tracker
from metric_impl.passes.motion.flow import dilate
from metric_impl.verify.selftest.check import RECORDED, Check, largest_error
from metric_impl.weights.checkpoints import locate

FOLDER = RECORDED / "sam2"
CASES = {
    "leaves_frame": MaskParameters(network="sam2_base_plus", image_size=1024, precision="float32"),
    "long_tiny": MaskParameters(network="sam2_tiny", image_size=1024, precision="float32"),
}
# The prompted frame and one tracked from its memory pass through every layer.
PREFIX = 2
DILATION = 21


def checks(device: str) -> Iterator[Check]:
    for name, parameters in CASES.items():
        if weights := locate(parameters.network):
            yield from compare(Sam2Tracker(weights.path, parameters, device), FOLDER, name, PREFIX)


def compare(tracker: Sam2Tracker, folder: Path, name: str, frames: int | None) -> Iterator[Check]:
    """Checks the first `frames` of a recorded case, or all of it."""
    recorded = json.loads((folder / "cases.json").read_bytes())
    case, tolerance = recorded["cases"][name], recorded["tolerance"]
    expected = {key: array[:frames] for key, array in np.load(folder / case["arrays"]).items()}
    video = open_video(folder / case["video"])
    propagation = tracker.start(video, [np.array(Image.open(folder / file)) > 0 for file in case["prompts"]])
    masks, logits, scores, pointers = zip(*map(propagation.step, islice(video.frames(), frames)), strict=True)
    regions = np.stack([dilate(instances.any(axis=0), DILATION) for instances in masks])

    for key, actual in ("masks", np.stack(masks)), ("region", regions):
        error = 1 - _least_iou(actual, expected[key].astype(bool))
        yield Check(name, f"1 − IoU of {key}", error, round(1 - tolerance["mask_iou_min"], 9))
    fractions = case["foreground_fraction"][:frames]
    error = largest_error(regions[: len(fractions)].mean(axis=(1, 2)), fractions)
    yield Check(name, "foreground fraction", error, tolerance["foreground_fraction_abs"])
    for key, values in {
        "logits": torch.stack(logits)[..., 4::8, 4::8],
        "object_score": torch.stack(scores),
        "object_pointer": torch.stack(pointers),
    }.items():
        yield Check(
            name, key.replace("_", " "), largest_error(values.cpu(), expected[key]), tolerance[f"{key}_abs"]
        )


def _least_iou(first: Mask, second: Mask) -> float:
    """Two empty masks count as equal."""
    differing, union = ((first ^ second).sum(axis=(-2, -1)), (first | second).sum(axis=(-2, -1)))
    return float(1 - (differing / np.maximum(union, 1)).max())

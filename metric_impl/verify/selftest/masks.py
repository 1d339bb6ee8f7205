"""SAM 2.1 on its published weights, against outputs recorded from Meta's predictor."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from metric_impl.inputs.video import Video, open_video
from metric_impl.kernels.enlarge import positive_when_enlarged
from metric_impl.kernels.precision import operand_type
from metric_impl.networks.interfaces import Floats, Mask
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2 import Sam2Tracker
from metric_impl.parameters import NetworkParameters
from metric_impl.passes.motion.flow import dilate
from metric_impl.verify.selftest.check import MASK_OVERLAP, RECORDED, Check, largest_error
from metric_impl.weights.checkpoints import locate

FOLDER = RECORDED / "sam2"
CASES = {
    "leaves_frame": MaskParameters(network="sam2_base_plus", image_size=1024, precision="float32"),
    "long_tiny": MaskParameters(network="sam2_tiny", image_size=1024, precision="float32"),
}
# The prompted frame and one tracked from its memory pass through every layer.
PREFIX = 2
DILATION = 21


def checks(device: str, precision: str = "float32") -> Iterator[Check]:
    for name, parameters in CASES.items():
        if weights := locate(parameters.network):
            tracker = Sam2Tracker(
                weights.path, parameters.model_copy(update={"precision": precision}), device
            )
            yield from compare(tracker, FOLDER, name, PREFIX)


def reduced_checks(device: str) -> Iterator[Check]:
    if operand_type(NetworkParameters(), device, torch.bfloat16) != torch.float32:
        yield from checks(device, "reference")


def open_case(folder: Path, name: str) -> tuple[dict[str, Any], Video, list[Mask]]:
    case = json.loads((folder / "cases.json").read_bytes())["cases"][name]
    prompts = [np.array(Image.open(folder / file)) > 0 for file in case["prompts"]]
    return case, open_video(folder / case["video"]), prompts


def arrays(masks: Mask, logits: Floats, scores: Floats, pointers: Floats) -> dict[str, Any]:
    """Each is frames × instances × …. They come back as they are recorded."""
    return {
        "masks": masks,
        "region": np.stack([dilate(instances.any(axis=0), DILATION) for instances in masks]),
        "logits": logits[..., 4::8, 4::8],
        "object_score": scores[..., 0],
        "object_pointer": pointers,
    }


def compare(tracker: Sam2Tracker, folder: Path, name: str, frames: int | None) -> Iterator[Check]:
    """Checks the first `frames` of a recorded case, or all of it."""
    case, video, prompts = open_case(folder, name)
    expected = {key: array[:frames] for key, array in np.load(folder / case["arrays"]).items()}
    batches = tracker.batches(islice(video.frames(), frames), video.frame_count, prompts)
    logits, scores, pointers = (torch.cat(parts).cpu().numpy() for parts in zip(*batches, strict=True))
    masks = np.stack([positive_when_enlarged(frame, video.height, video.width) for frame in logits])
    actual = arrays(masks, logits, scores, pointers)
    reduced = operand_type(tracker.parameters, tracker.device, torch.bfloat16) != torch.float32

    for key in "masks", "region":
        error = 1 - _least_iou(actual[key], expected[key].astype(bool))
        yield Check(name, f"1 − IoU of {key}", error, MASK_OVERLAP[reduced])
    if reduced:
        return
    tolerance = json.loads((folder / "cases.json").read_bytes())["tolerance"]
    fractions = case["foreground_fraction"][:frames]
    error = largest_error(actual["region"][: len(fractions)].mean(axis=(1, 2)), fractions)
    yield Check(name, "foreground fraction", error, tolerance["foreground_fraction_abs"])
    for key in "logits", "object_score", "object_pointer":
        yield Check(
            name, key.replace("_", " "), largest_error(actual[key], expected[key]), tolerance[f"{key}_abs"]
        )


def _least_iou(first: Mask, second: Mask) -> float:
    """Two empty masks count as equal."""
    differing, union = ((first ^ second).sum(axis=(-2, -1)), (first | second).sum(axis=(-2, -1)))
    return float(1 - (differing / np.maximum(union, 1)).max())

"""SEA-RAFT on generated weights, against outputs recorded from its authors' code."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from metric_impl.inputs.video import open_video
from metric_impl.networks.interfaces import FlowNetwork
from metric_impl.networks.sea_raft import SeaRaft
from metric_impl.passes.motion.flow import Size, View, accuracy_view, lower_median, magnitude_view
from metric_impl.passes.motion.records import FlowParameters
from metric_impl.verify.selftest.check import RECORDED, Check, largest_error
from metric_impl.weights.tensors import generate

FOLDER = RECORDED / "sea_raft"
PARAMETERS = FlowParameters(network="sea_raft", max_side=1920, precision="float32")
FIELD_TOLERANCE = 5e-4
MEDIAN_TOLERANCE = 2e-4
FIELD_STEP = 7


def goldens() -> dict[str, Any]:
    return dict(json.loads((FOLDER / "goldens.json").read_bytes()))


def checks(device: str) -> Iterator[Check]:
    network = SeaRaft(generate("sea_raft"), PARAMETERS, device)
    recorded = goldens()
    for name, case in recorded["network"].items():
        (flow,) = network.flows(cropped_pair(case, device))
        _, rows, columns = case["arrays"]["flow"]["step"]
        error = largest_error(flow[:, ::rows, ::columns].cpu(), np.load(FOLDER / case["file"])["flow"])
        yield Check(name, "flow", error, FIELD_TOLERANCE)
    for name, case in recorded["metric"].items():
        view = magnitude_view(Size(*case["source_size"]), case["max_side"])
        flows = list(_flows(network, view, case))
        yield _field_check(name, view.field(flows[0]))
        medians = [lower_median(view.speeds(flow)) for flow in flows]
        yield Check(name, "pair medians", largest_error(medians, case["pair_medians"]), MEDIAN_TOLERANCE)
    for name, case in recorded["accuracy_flow"].items():
        _, height, width = case["flow_shape"]
        view = accuracy_view(Size(width, height), case["max_side"])
        flow = next(_flows(network, view, case))
        yield _field_check(name, view.field(flow))
        error = largest_error(float(view.speeds(flow).max()), case["max_magnitude"])
        yield Check(name, "highest speed", error, FIELD_TOLERANCE)


def cropped_pair(case: dict[str, Any], device: str) -> Iterator[Tensor]:
    for frame in islice(open_video(FOLDER / case["clip"]).frames(), 2):
        crop = frame[: case["crop_height"], : case["crop_width"]]
        yield torch.from_numpy(crop).permute(2, 0, 1).to(device, torch.float32)


def _flows(network: FlowNetwork, view: View, case: dict[str, Any]) -> Iterator[Tensor]:
    return view.shrink.flows(open_video(FOLDER / case["clip"]).frames(), network)


def _field_check(name: str, field: Tensor) -> Check:
    error = largest_error(
        field[:, ::FIELD_STEP, ::FIELD_STEP].cpu(), np.load(FOLDER / "video_flows.npz")[name]
    )
    return Check(name, "flow in source pixels", error, FIELD_TOLERANCE)

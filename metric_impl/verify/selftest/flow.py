"""SEA-RAFT on generated weights, against outputs recorded from its authors' code."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from metric_impl.inputs.video import open_video
from metric_impl.kernels.precision import operand_type
from metric_impl.networks.interfaces import FlowNetwork
from metric_impl.networks.sea_raft import SeaRaft
from metric_impl.passes.motion import FLOW
from metric_impl.passes.motion.flow import Size, View, accuracy_view, lower_median, magnitude_view
from metric_impl.passes.motion.records import FlowParameters
from metric_impl.verify.selftest.check import FLOW_FIELD, FLOW_MEDIAN, RECORDED, Check, largest_error
from metric_impl.weights.tensors import generate

FOLDER = RECORDED / "sea_raft"
PARAMETERS = FlowParameters(network="sea_raft", max_side=1920, precision="float32")
FIELD_STEP = 7


def goldens() -> dict[str, Any]:
    return dict(json.loads((FOLDER / "goldens.json").read_bytes()))


class Output(NamedTuple):
    case: str
    quantity: str
    file: str
    key: Any
    """A name in an .npz file, or three nested keys in JSON."""
    values: Any


def checks(device: str) -> Iterator[Check]:
    return compare(SeaRaft(generate("sea_raft"), PARAMETERS, device), reduced=False)


def reduced_checks(device: str) -> Iterator[Check]:
    if operand_type(FLOW.parameters, device, torch.float16) != torch.float32:
        yield from compare(SeaRaft(generate("sea_raft"), FLOW.parameters, device), reduced=True)


def compare(network: FlowNetwork, reduced: bool) -> Iterator[Check]:
    for case, quantity, file, key, values in outputs(network):
        expected = np.load(FOLDER / file)[key] if file.endswith(".npz") else goldens()[key[0]][case][key[2]]
        tolerance = FLOW_MEDIAN if quantity == "pair medians" else FLOW_FIELD
        yield Check(case, quantity, largest_error(values, expected), tolerance[reduced])


def outputs(network: FlowNetwork) -> Iterator[Output]:
    recorded = goldens()
    for name, case in recorded["network"].items():
        (flow,) = network.flows(cropped_pair(case, network.device))
        _, rows, columns = case["arrays"]["flow"]["step"]
        yield Output(name, "flow", case["file"], "flow", flow[:, ::rows, ::columns].cpu().numpy())
    for name, case in recorded["metric"].items():
        view = magnitude_view(Size(*case["source_size"]), case["max_side"])
        flows = list(_flows(network, view, case))
        yield _field(name, view.field(flows[0]))
        medians = [float(lower_median(view.speeds(flow))) for flow in flows]
        yield Output(name, "pair medians", "goldens.json", ("metric", name, "pair_medians"), medians)
    for name, case in recorded["accuracy_flow"].items():
        _, height, width = case["flow_shape"]
        view = accuracy_view(Size(width, height), case["max_side"])
        flow = next(_flows(network, view, case))
        yield _field(name, view.field(flow))
        highest = float(view.speeds(flow).max())
        yield Output(name, "highest speed", "goldens.json", ("accuracy_flow", name, "max_magnitude"), highest)


def cropped_pair(case: dict[str, Any], device: str) -> Iterator[Tensor]:
    for frame in islice(open_video(FOLDER / case["clip"]).frames(), 2):
        crop = frame[: case["crop_height"], : case["crop_width"]]
        yield torch.from_numpy(crop).permute(2, 0, 1).to(device, torch.float32)


def _flows(network: FlowNetwork, view: View, case: dict[str, Any]) -> Iterator[Tensor]:
    return view.shrink.flows(open_video(FOLDER / case["clip"]).frames(), network)


def _field(name: str, field: Tensor) -> Output:
    sampled = field[:, ::FIELD_STEP, ::FIELD_STEP].cpu().numpy()
    return Output(name, "flow in source pixels", "video_flows.npz", name, sampled)

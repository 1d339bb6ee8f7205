"""Chronometer on generated weights against the reference's recorded outputs."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from metric_impl.networks.chronometer import Chronometer
from metric_impl.parameters import NetworkParameters
from metric_impl.verify.selftest.check import LOG_FPS, RECORDED, Check, largest_error
from metric_impl.weights.tensors import generate

CASES = ("net_window", "net_odd")
STAGE_TOLERANCE = 2e-3
# Large outputs were recorded at every so many values, channels first, wrapping around.
SAMPLE_STEP = 1_000_003


def checks(device: str, precision: Literal["float32", "reference"] = "float32") -> Iterator[Check]:
    network = Chronometer(generate("chronometer"), NetworkParameters(precision=precision), device)
    for case in CASES:
        with np.load(RECORDED / "chronometer" / f"{case}.npz") as recorded:
            yield from compare(network, case, dict(recorded))


def reduced_checks(device: str) -> Iterator[Check]:
    if device != "cpu":
        yield from checks(device, "reference")


def sampled(output: Tensor, recorded: NDArray[Any]) -> NDArray[Any]:
    """Of a stage's output, channels first, the values that are recorded."""
    if output.shape != recorded.shape:
        indices = SAMPLE_STEP * np.arange(recorded.size) % output.numel()
        output = output[tuple(axis.tolist() for axis in np.unravel_index(indices, output.shape))]
    return output.cpu().numpy().copy()


def compare(network: Chronometer, case: str, recorded: Mapping[str, NDArray[Any]]) -> Iterator[Check]:
    """`recorded` holds `frames`, `log_fps` and each stage's output."""
    outputs, reduced = {}, network.layers.operands != torch.float32

    def keep(stage: str, batch: Tensor) -> None:
        outputs[stage] = sampled(batch[0].movedim(-1, 0), recorded[stage])

    (log_fps,) = network.log_fps([recorded["frames"]], keep)
    if not reduced:
        worst = np.max([largest_error(output, recorded[stage]) for stage, output in outputs.items()])
        yield Check(case, f"outputs of {len(outputs)} stages", float(worst), STAGE_TOLERANCE)
    yield Check(case, "log FPS", largest_error(log_fps, recorded["log_fps"].item()), LOG_FPS[reduced])

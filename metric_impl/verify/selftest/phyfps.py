"""Chronometer on generated weights against the reference's recorded outputs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from metric_impl.networks.chronometer import Chronometer
from metric_impl.parameters import NetworkParameters
from metric_impl.verify.selftest.check import RECORDED, Check, largest_error
from metric_impl.weights.tensors import generate

CASES = ("net_window", "net_odd")
LOG_FPS_TOLERANCE = 1e-4
STAGE_TOLERANCE = 2e-3
# Large outputs were recorded at every so many values, channels first, wrapping around.
SAMPLE_STEP = 1_000_003


def checks(device: str) -> Iterator[Check]:
    parameters = NetworkParameters(precision="float32")
    network = Chronometer(generate("chronometer"), parameters, device)
    for case in CASES:
        with np.load(RECORDED / "chronometer" / f"{case}.npz") as recorded:
            yield from compare(network, case, dict(recorded))


def compare(network: Chronometer, case: str, recorded: Mapping[str, NDArray[Any]]) -> Iterator[Check]:
    """`recorded` holds `frames`, `log_fps` and each stage's output."""
    outputs = {}

    def keep(stage: str, batch: Tensor) -> None:
        output = batch[0].movedim(-1, 0)
        if output.shape != recorded[stage].shape:
            indices = SAMPLE_STEP * np.arange(recorded[stage].size) % output.numel()
            output = output[tuple(axis.tolist() for axis in np.unravel_index(indices, output.shape))]
        outputs[stage] = output.cpu().numpy().copy()

    (log_fps,) = network.log_fps([recorded["frames"]], keep)
    stages = [stage for stage in recorded if stage not in ("frames", "log_fps")]
    worst = np.max([largest_error(outputs[stage], recorded[stage]) for stage in stages])
    yield Check(case, f"outputs of {len(stages)} stages", float(worst), STAGE_TOLERANCE)
    yield Check(case, "log FPS", largest_error(log_fps, recorded["log_fps"].item()), LOG_FPS_TOLERANCE)

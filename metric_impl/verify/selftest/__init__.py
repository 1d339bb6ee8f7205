"""Runs the networks on this machine against recorded outputs of their references."""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from metric_impl.verify.selftest.check import Check


class NetworkName(StrEnum):
    FLOW = "flow"
    MASKS = "masks"
    TRACKS = "tracks"
    PHYFPS = "phyfps"


def run_checks(network: NetworkName, device: str) -> Iterator["Check"]:
    """In float32, then in the arithmetic that the device scores in, then the weights that are in use.

    It imports only that network's libraries. `masks` yields nothing without SAM 2.1's weights.
    """
    from metric_impl.verify.selftest.behaviour import PROBES, check_weights

    module = import_module(f"{__name__}.{network}")
    yield from module.checks(device)
    for check in module.reduced_checks(device):
        yield replace(check, case=f"{check.case}, default precision")
    for name, probe in PROBES.items():
        if probe.stage.name == network and (check := check_weights(name, device)):
            yield replace(check, case=f"{name} on {check.case}")

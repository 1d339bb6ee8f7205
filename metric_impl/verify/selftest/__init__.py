"""Runs the networks on this machine against recorded outputs of their references."""

from collections.abc import Iterator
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
    """Imports only that network's libraries. `masks` yields nothing without SAM 2.1's weights."""
    yield from import_module(f"{__name__}.{network}").checks(device)

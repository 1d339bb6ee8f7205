"""`worldatlas selftest`: the networks on this machine against recorded outputs."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

import typer

from metric_impl.devices import describe_device, resolve_device
from metric_impl.errors import CannotRun
from metric_impl.verify.selftest import NetworkName, run_checks
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, show_table

Row = dict[str, Any]


def selftest(
    networks: Annotated[
        list[NetworkName] | None, typer.Option("--network", help="Check only this network. Repeats.")
    ] = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Check the networks against recorded outputs, and their weights on known motion. Downloads nothing."""
    device = resolve_device(device)
    statuses = []
    for network in dict.fromkeys(networks or NetworkName):
        say(f"Checking {network} on {describe_device(device)}")
        rows = list(check_rows(network, device))
        if not rows:
            message = f"Skipped {network}: SAM 2.1's weights are absent. `worldatlas weights pull` gets them."
            say(message)
            if as_json:
                emit({"network": network, "status": "skipped", "message": message})
        elif as_json:
            for row in rows:
                emit(row)
        else:
            show_table(("Case", "Quantity", "Error", "Tolerance", "Result"), list(map(cells, rows)), network)
        statuses += [row["status"] for row in rows]

    if not statuses:
        raise CannotRun("Nothing was checked.")
    if failures := statuses.count("failed"):
        raise CannotRun(
            f"{failures} of {len(statuses)} checks failed, so those networks cannot be trusted on {device}. "
            "If a checkpoint failed on a clip, `worldatlas weights` says what to do. "
            "Otherwise try another --device, or reinstall WorldAtlas in a fresh environment."
        )
    say(f"All {len(statuses)} checks passed.")


def check_rows(network: NetworkName, device: str) -> Iterator[Row]:
    for check in run_checks(network, device):
        yield {
            "network": network,
            "status": "passed" if check.passed else "failed",
            **asdict(check),
            # JSON has no NaN or infinity.
            "error": check.error if math.isfinite(check.error) else None,
        }


def cells(row: Row) -> list[str]:
    error = "not finite" if row["error"] is None else f"{row['error']:.2g}"
    return [row["case"], row["quantity"], error, f"{row['tolerance']:.2g}", row["status"]]

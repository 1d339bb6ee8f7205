"""`worldatlas selftest`: the networks on this machine against recorded outputs."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

import typer

from metric_impl.devices import describe_device, describe_software, resolve_device
from metric_impl.errors import CannotRun
from metric_impl.verify.selftest import NetworkName, run_checks
from metric_impl.verify.selftest.check import Check
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import emit, say, show_table, warn

Row = dict[str, Any]


def selftest(
    networks: Annotated[
        list[NetworkName] | None, typer.Option("--network", help="Check only this network. Repeats.")
    ] = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Check the networks on this machine, and print a report to paste. Downloads nothing."""
    device = resolve_device(device)
    machine = {"software": describe_software(), "device": describe_device(device)}
    if not as_json:
        typer.echo("{software}\nDevice: {device}".format(**machine))
    statuses = Counter[str]()
    for network in dict.fromkeys(networks or NetworkName):
        say(f"Checking {network}")
        began, rows = time.monotonic(), list(map(row_of, surviving_checks(network, device)))
        seconds = round(time.monotonic() - began, 1)
        if not rows:
            message = f"Skipped {network}: SAM 2.1's weights are absent. `worldatlas weights pull` gets them."
            say(message)
            if as_json:
                emit({"network": network, "status": "skipped", "message": message})
        elif as_json:
            for row in rows:
                emit({"network": network, **row, "seconds": seconds, **machine})
        else:
            headers = "Case", "Quantity", "Error", "Tolerance", "Result"
            show_table(headers, map(cells, rows), f"{network}, {seconds} s")
        statuses.update(row["status"] for row in rows)

    if not statuses:
        raise CannotRun("Nothing was checked.")
    if statuses["failed"]:
        raise CannotRun(
            f"{statuses['failed']} of {statuses.total()} checks failed, so those networks cannot be trusted "
            f"on {device}. If a checkpoint failed on a clip, `worldatlas weights` says what to do. "
            "Otherwise try another --device, or reinstall WorldAtlas in a fresh environment."
        )
    if statuses["unexpected"]:
        say("No check failed. An unexpected figure is only outside our expectation, and refuses nothing.")
    else:
        say(f"All {statuses.total()} checks passed.")


def surviving_checks(network: NetworkName, device: str) -> Iterator[Check]:
    """A network that cannot run is one failed check. Its message may hold a path, so it goes to stderr."""
    try:
        yield from run_checks(network, device)
    except (CannotRun, RuntimeError, MemoryError) as error:
        warn(f"{network} stopped: {error}")
        yield Check("running at all", type(error.__cause__ or error).__name__, math.inf, 0)


def row_of(check: Check) -> Row:
    return {
        "status": "passed" if check.passed else "failed" if check.binding else "unexpected",
        **asdict(check),
        # JSON has no NaN or infinity.
        "error": check.error if math.isfinite(check.error) else None,
    }


def cells(row: Row) -> list[str]:
    error = "not finite" if row["error"] is None else f"{row['error']:.2g}"
    return [row["case"], row["quantity"], error, f"{row['tolerance']:.2g}", row["status"]]

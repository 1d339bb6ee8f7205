"""Runs each network on each engine in turn, every one in a fresh process."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

from metric_impl.devices import check_device, resolve_device
from metric_impl.errors import CannotRun, SettingsError
from metric_impl.protocol import Protocol
from metric_impl.verify.bench import worker
from metric_impl.verify.bench.clips import Footage
from metric_impl.verify.bench.report import Row, row_of, total
from metric_impl.verify.reference.source import REPOSITORIES
from metric_impl.weights.checkpoints import locate
from metric_impl.weights.containers import write_generated


def check_setup(networks: Sequence[str], protocol: Protocol, device: str, reference: Path | None) -> None:
    """Refuses at once what would otherwise stop the benchmark minutes in."""
    check_device(device)
    for name in networks:
        if protocol.stage_values[name]["engine"] == "reference":
            raise SettingsError(
                f"The benchmark chooses the engines. Drop {name}.engine and use --reference DIR."
            )
        if reference:
            REPOSITORIES[name].locate(reference)


def compare(
    networks: Sequence[str],
    clip: Footage,
    protocol: Protocol,
    device: str,
    reference: Path | None,
    full: bool,
) -> Iterator[Row]:
    """One row a network, then their total if all were asked for."""
    device = _in_fresh_process(resolve_device, device)
    rows = []
    for name in networks:
        found = {checkpoint: locate(checkpoint) for checkpoint in protocol.checkpoints([name])}
        with TemporaryDirectory(prefix="worldatlas-bench-") as scratch:
            files = {
                key: file.path if file else _in_fresh_process(write_generated, key, Path(scratch))
                for key, file in found.items()
            }
            run = partial(_run, worker.Order(name, protocol, files, clip, device, reference, full))
            runs = [ours := run()]
            # Its authors run SAM in float32 on a CPU. It gets bfloat16 too, so that the ratio hides nothing.
            if reference and ours.bfloat16:
                runs.append(run(engine="reference", precision="float32"))
            if reference:
                runs.append(run(engine="reference"))
        rows.append(row_of(name, protocol.stage_values[name]["precision"], list(found.values()), *runs))
        yield rows[-1]
    if len(rows) == len(REPOSITORIES):
        yield total(rows)


def _run(order: worker.Order, **changes: str) -> worker.Run:
    values = order.protocol.stage_values
    changed = values[order.network] | changes
    message = f"Timing {order.network} on the {changed['engine']} engine, precision {changed['precision']}"
    print(message, file=sys.stderr, flush=True)
    protocol = replace(order.protocol, stage_values={**values, order.network: changed})
    return _in_fresh_process(worker.run, replace(order, protocol=protocol), monotonic())


def _in_fresh_process[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    # A child's peak memory starts at its parent's, so nothing heavy may run in this process.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except BrokenProcessPool as error:
            raise CannotRun("A benchmark process died, probably for lack of memory. Free some.") from error

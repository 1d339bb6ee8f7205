"""Runs each network on each engine in turn, every one in a fresh process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, TypeVar

from metric_impl.devices import check_device, resolve_device
from metric_impl.errors import CannotRun, SettingsError
from metric_impl.protocol import Protocol
from metric_impl.verify.bench import worker
from metric_impl.verify.bench.clips import Clip
from metric_impl.verify.bench.report import Row, row_of, total
from metric_impl.verify.reference.source import REPOSITORIES
from metric_impl.weights.checkpoints import locate
from metric_impl.weights.containers import write_generated

Result = TypeVar("Result")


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
    clip: Clip,
    protocol: Protocol,
    device: str,
    reference: Path | None,
    full: bool,
    say: Callable[[str], None],
) -> Iterator[Row]:
    """One row a network, then their total if all were asked for."""
    device = _in_fresh_process(resolve_device, device)
    rows = []
    for name in networks:
        found = {checkpoint: locate(checkpoint) for checkpoint in protocol.checkpoints([name])}
        if name == "masks" and not all(found.values()):
            pull = f"worldatlas weights pull {' '.join(found)}"
            rows.append(Row(name, note=f"SAM 2.1 has no generated weights. Run `{pull}`."))
        else:
            parameters = protocol.stage_values[name]
            with TemporaryDirectory(prefix="worldatlas-bench-") as scratch:
                files = {
                    key: file.path if file else _in_fresh_process(write_generated, key, Path(scratch))
                    for key, file in found.items()
                }
                runs = []
                for engine in ("worldatlas", "reference") if reference else ("worldatlas",):
                    say(f"Timing {name} on the {engine} engine")
                    chosen = replace(
                        protocol,
                        stage_values={**protocol.stage_values, name: parameters | {"engine": engine}},
                    )
                    task = worker.Task(name, chosen, files, clip, device, reference, full)
                    runs.append(_in_fresh_process(worker.run, task, monotonic()))
            rows.append(row_of(name, parameters["precision"], list(found.values()), *runs))
        yield rows[-1]
    if len(rows) == len(REPOSITORIES):
        yield total(rows)


def _in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Result:
    # A child's peak memory starts at its parent's, so nothing heavy may run in this process.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except BrokenProcessPool as error:
            raise CannotRun("A benchmark process died, probably for lack of memory. Free some.") from error

"""The command line. Everything heavy is imported when it runs."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from metric_impl.errors import CannotRun, SettingsError, Unscored, unknown

NETWORKS = ("flow", "masks", "tracks", "phyfps")
DEFAULT_SIZE, DEFAULT_FRAMES = "832x480", 81


def bench(
    video: Annotated[Path | None, typer.Argument(exists=True, help="By default a synthetic clip.")] = None,
    reference: Annotated[
        Path | None, Option(metavar="DIR", help="The research repositories' folder, to compare with.")
    ] = None,
    masks: Annotated[
        list[Path] | None,
        Option("--mask", metavar="PNG", exists=True, help="One instance on the first frame. Repeatable."),
    ] = None,
    networks: Annotated[
        list[str] | None, Option("--network", help=f"Only this one of {', '.join(NETWORKS)}. Repeatable.")
    ] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a parameter. Repeatable.")
    ] = None,
    size: Annotated[str, Option(metavar="WxH", help="Of the synthetic clip.")] = DEFAULT_SIZE,
    frames: Annotated[int, Option(min=2, max=5000, help="Of the synthetic clip.")] = DEFAULT_FRAMES,
    instances: Annotated[int, Option(min=1, max=8, help="How many masks to draw, without --mask.")] = 1,
    full: Annotated[bool, Option("--full", help="Run the whole clip on a CPU too, not slices.")] = False,
    device: Annotated[str, Option(help="auto (CUDA when present), cpu, cuda or cuda:N.")] = "auto",
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object a line, and nothing else.")
    ] = False,
) -> None:
    """Time each network from file to score; with --reference, against its authors' code too."""
    from metric_impl.protocol import load_protocol, parse_assignments
    from metric_impl.verify.bench import clips, report, runner

    for name in networks or ():
        if name not in NETWORKS:
            raise unknown("network", name, NETWORKS)
    if video and (size, frames) != (DEFAULT_SIZE, DEFAULT_FRAMES):
        raise SettingsError("--size and --frames shape the synthetic clip. Drop them, or drop VIDEO.")
    if masks and instances != 1:
        raise SettingsError("--instances draws masks in place of --mask. Use one of the two.")
    chosen = [name for name in NETWORKS if name in (networks or NETWORKS)]
    width, height = _parse_size(size)
    protocol = load_protocol("official", parse_assignments(assignments or ()))
    runner.check_setup(chosen, protocol, device, reference)

    rows = []
    with TemporaryDirectory(prefix="worldatlas-bench-") as scratch:
        try:
            path = video or clips.draw_video(Path(scratch), width, height, frames, instances)
            clip = clips.open_clip(path, masks or (), instances, Path(scratch))
            for row in runner.compare(chosen, clip, protocol, device, reference, full):
                rows.append(row)
                if as_json:
                    print(json.dumps(vars(row) | clip.facts, default=vars, allow_nan=False), flush=True)
        except Unscored as error:
            raise CannotRun(f"This clip cannot be benchmarked: {error}") from error
    if not as_json:
        report.show(rows, clip)
    if differing := [row.network for row in rows if row.parity is False and row.network in NETWORKS]:
        raise CannotRun(f"The engines differ by more than the tolerance on {', '.join(differing)}.")


def _parse_size(size: str) -> tuple[int, int]:
    sides = [int(side) for side in size.split("x")] if re.fullmatch(r"\d{1,4}x\d{1,4}", size) else []
    if not sides or not all(114 <= side <= 4096 and side % 2 == 0 for side in sides):
        raise SettingsError(f"--size takes two even numbers from 114 to 4096, as in 1280x720; got {size!r}.")
    return sides[0], sides[1]

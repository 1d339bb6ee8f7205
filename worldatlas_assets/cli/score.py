from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Annotated

import typer

from metric_impl.errors import CannotRun, SettingsError, Status, Unscored
from metric_impl.evidence import VideoFormat
from metric_impl.inputs.names import frame_files
from metric_impl.inputs.video import open_video
from metric_impl.measuring import overruled
from metric_impl.protocol import parse_assignments
from metric_impl.scoring import Scorer
from worldatlas_assets.catalog.tree import Tree
from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import assignments, coordinates, emit, notes, show_table, warn
from worldatlas_assets.execution.progress import Progress
from worldatlas_assets.figures import listed
from worldatlas_assets.planning.pace import Pace


def score(
    videos: Annotated[
        list[Path], typer.Argument(metavar="VIDEO...", help="Files, or folders of videos or frames.")
    ],
    metric: options.Metrics = None,
    protocol: Annotated[str, typer.Option(help="official, preview, fair or a TOML file.")] = "official",
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a parameter. Repeatable.")
    ] = None,
    mask: Annotated[
        list[Path] | None,
        typer.Option(metavar="PNG", help="One instance, drawn on the first frame. Repeatable."),
    ] = None,
    sample_id: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Seeds trajan; one a video. Default: the file's stem."),
    ] = None,
    fps: Annotated[float | None, typer.Option(help="The frame rate of videos that state none.")] = None,
    true_fps: Annotated[float | None, typer.Option(help="The frame rate, whatever a file states.")] = None,
    skip_frames: Annotated[int, typer.Option(help="Leave out so many opening frames.")] = 0,
    crop: Annotated[str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="Score only these pixels.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="For a stage that reads it. Repeatable.")
    ] = None,
    plugin: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A plug-in. Repeatable.")] = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Score files or folders, with no workspace."""
    scorer = Scorer(metric or [], protocol, parse_assignments(changes or []), plugin or [], device)
    recipe, paths = scorer.recipe, [path for video in videos for path in _expand(video)]
    if sample_id and len(sample_id) != len(paths):
        raise SettingsError(f"There are {len(paths)} videos and {len(sample_id)} ids. Give one id a video.")
    ids, columns = sample_id or repeat(None), assignments("--column", column)
    box = None if crop is None else coordinates(crop, "--crop", "X0,Y0,X1,Y1")
    job_of = partial(scorer.job, columns=columns, true_fps=true_fps, skip_frames=skip_frames, crop=box)
    jobs = [job_of(path, mask, name, fps) for path, name in zip(paths, ids, strict=False)]
    work = dict.fromkeys(recipe.registry.work(jobs[0].stages), len(jobs))
    scores, done = [], list[Path]()
    with Progress(notes, work, Pace(recipe, None, lambda: _format(paths[0]))) as progress:
        progress.begin("Scoring", len(jobs))
        results = scorer.score_all(jobs, lambda found: progress.advance(found, len(jobs) - len(done)))
        for path, by_metric in zip(paths, results, strict=True):
            done.append(path)
            progress.workers = scorer.at_once
            for found in by_metric.values():
                scores.append((path, found))
                if as_json:
                    emit(vars(found))
    if not as_json:
        rows = [(path, s.metric, s.raw, s.normalized, s.status, s.message or "") for path, s in scores]
        show_table(["video", "metric", "raw", "score", "status", ""], rows)
    # From the files, since a wrong rate can also be why a video has no score.
    formats = {str(path): _format(path) for path in paths} if fps and not true_fps else {}
    if own := [name for name, its in formats.items() if its and overruled(fps, its["fps"])]:
        message = f"--fps {fps:g} was not used for {listed(own)}: a file's own rate counts."
        warn(f"{message} To overrule it, pass --true-fps {fps:g}.")
    reasons = [*dict.fromkeys(recipe.unofficial_because(s.metric) for _, s in scores if s.raw is not None)]
    reasons.append(str(jobs[0].read_as) and f"The videos were read with {jobs[0].read_as}.")
    if any(reasons):
        notes.print("Not official.", *filter(None, reasons), style="yellow")
    if not any(found.status == Status.SCORED for _, found in scores):
        raise CannotRun(f"Nothing was scored. {scores[0][1].message}")


def _format(path: Path) -> VideoFormat | None:
    with suppress(Unscored, OSError, MemoryError):
        return open_video(path).format
    return None


def _expand(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise SettingsError(f"{path} does not exist.")
    if not path.is_dir():
        yield path
        return
    tree = Tree(str(path))
    for why, names in tree.left_out().items():
        warn(f"Left out, since {why.replace('{}', listed(names))}.")
    if clips := list(map(Path, tree.clips_below(tree.root))):
        yield from clips
    elif frame_files(path):
        yield path
    else:
        raise SettingsError(f"{path} holds no videos and no frames.")

"""The whole way from videos to scores, with no workspace."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from metric_impl.devices import check_device
from metric_impl.engine import run_job
from metric_impl.errors import Failed, SettingsError, Status, explain, unknown
from metric_impl.evidence import Outcome
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.memory import decoded, mask_of, video_of
from metric_impl.inputs.read_as import ReadAs
from metric_impl.job import Job
from metric_impl.measuring import raw_score
from metric_impl.passes.base import CaseInputs, Input
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe, weights_unavailable
from metric_impl.workers.team import WORTH_A_TEAM, light_team

PathLike = str | os.PathLike[str]
OnPass = Callable[[Mapping[str, Outcome]], None]
PER_VIDEO = (
    "video",
    "masks",
    "sample_id",
    "fps",
    "input_image",
    "columns",
    "true_fps",
    "skip_frames",
    "crop",
)
NO_MASKS = Failed("missing_masks", "It needs a mask of the moving object: pass --mask PNG.")
NO_INPUT_IMAGE = Failed("missing_input", "It needs the image that the video started from: pass input_image.")


@dataclass(frozen=True)
class Score:
    """One metric on one video. Only `scored` ones have numbers; the others have a reason and a message."""

    model: str | None
    suite: str | None
    sample_id: str
    metric: str
    status: Status
    reason: str | None
    message: str | None
    raw: float | None
    normalized: float | None
    official: bool
    protocol: str
    fingerprint: str
    details: dict[str, Any]
    seed: str | None = None
    flags: list[str] | None = None


def score_video(
    video: Any,
    *,
    metrics: Iterable[str] = (),
    protocol: PathLike = "official",
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[PathLike] = (),
    masks: Iterable[Any] | None = (),
    sample_id: str | int | None = None,
    fps: float | None = None,
    input_image: PathLike | None = None,
    columns: Mapping[str, Any] | None = None,
    true_fps: float | None = None,
    skip_frames: int = 0,
    crop: Sequence[int] | None = None,
    device: str = "auto",
) -> dict[str, Score]:
    """Scores a file, a folder of frames or RGB frames in memory, by metric name.

    `masks` are images or arrays of one instance each, drawn on the first frame. `sample_id` seeds TRAJAN and
    defaults to the file's stem. `fps` counts only where the container gives none; `true_fps` overrules it.
    `crop` is x0, y0, x1, y1. `columns` stands for the case's row of a manifest.
    """
    scorer = Scorer(metrics, protocol, overrides, plugins, device)
    read_as = {"true_fps": true_fps, "skip_frames": skip_frames, "crop": crop}
    return scorer.score(scorer.job(video, masks, sample_id, fps, input_image, columns, **read_as))


def score_videos(
    videos: Iterable[Any],
    *,
    metrics: Iterable[str] = (),
    protocol: PathLike = "official",
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[PathLike] = (),
    fps: float | None = None,
    device: str = "auto",
) -> Iterator[dict[str, Score]]:
    """`score_video` for each video, in order. Under `fair`, many files are scored side by side.

    An item is a video, or a dictionary of `video` and any other of `PER_VIDEO`.
    """
    scorer = Scorer(metrics, protocol, overrides, plugins, device)

    def job(item: Any) -> Job:
        given = item if isinstance(item, Mapping) else {"video": item}
        for key in given.keys() - PER_VIDEO:
            raise unknown("key", str(key), PER_VIDEO)
        return scorer.job(**{"video": None, "fps": fps, **given})

    return scorer.score_all(map(job, _several("videos", videos)))


class Scorer:
    def __init__(
        self,
        metrics: Iterable[str],
        protocol: PathLike,
        overrides: Mapping[str, Any] | None,
        plugins: Iterable[PathLike],
        device: str,
    ) -> None:
        _require("protocol", protocol, str | os.PathLike, "a name or a path")
        _require("overrides", overrides, Mapping | None, "a dictionary")
        files = [_existing("plugins", plugin) for plugin in _several("plugins", plugins)]
        chosen = load_protocol(os.fspath(protocol), overrides, files)
        self.metrics = chosen.select(map(str, _several("metrics", metrics)))
        self.stages = chosen.registry.stages_of(self.metrics)
        self.recipe = Recipe.with_local_weights(chosen, self.stages)
        # A torch.device is named as we name ours.
        self.device = check_device(str(device))
        self.at_once = 1
        """How many videos `score_all` is working on."""

    def job(
        self,
        video: Any,
        masks: Iterable[Any] | None = (),
        sample_id: str | int | None = None,
        fps: float | None = None,
        input_image: PathLike | None = None,
        columns: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> Job:
        """Checks the arguments. The job's stages are those that can run, and that a metric needs."""
        try:
            read_as = ReadAs(**settings)
        except ValidationError as error:
            raise SettingsError(explain(error)) from error
        _require("columns", columns, Mapping | None, "a dictionary")
        _require("sample_id", sample_id, str | Integral | None, "text or a whole number")
        _require("fps", fps, Real | None, "a number")
        if fps is not None and not 0 < (fps := float(fps)) < math.inf:
            raise SettingsError(f"The frame rate must be a positive number; got {fps}.")
        source = _existing("video", video) if isinstance(video, str | os.PathLike) else video_of(video, fps)
        if sample_id is None and isinstance(source, Path):
            sample_id = source.resolve().name if source.is_dir() else source.stem
        instances = tuple(
            _existing("masks", mask) if isinstance(mask, str | os.PathLike) else mask_of(mask)
            for mask in _several("masks", () if masks is None else masks)
        )
        case = CaseInputs(
            sample_id="clip" if sample_id is None else str(sample_id),
            masks=MaskSource(instances) if instances else None,
            input_image=None if input_image is None else _existing("input_image", input_image),
            fps=fps,
            columns=columns or {},
        )
        registry = self.recipe.registry
        possible = (m for m in self.metrics if not self._unscored(case, registry.metrics[m].stage))
        return Job(source, tuple(registry.stages_of(possible)), self.recipe, case, read_as=read_as)

    def score(self, job: Job, on_pass: OnPass = lambda _: None) -> dict[str, Score]:
        return self._rows(job, run_job(job, self.device, on_pass))

    def score_all(self, jobs: Iterable[Job], on_pass: OnPass = lambda _: None) -> Iterator[dict[str, Score]]:
        """A wrong item raises in its own turn, after those before it have been scored."""
        wrong = list[SettingsError]()

        def sound() -> Iterator[Job]:
            try:
                yield from jobs
            except SettingsError as error:
                wrong.append(error)

        stages = [self.recipe.registry.stages[name] for name in self.stages]
        # Frames in memory stay in this process: a training loop should not have to wait for workers.
        first, later = list[Job](), sound()
        for job in later:
            first.append(job)
            if len(first) == WORTH_A_TEAM or not isinstance(job.video, Path):
                break
        remaining = chain(first, later)
        if team := light_team(stages, len(first), self.device):
            self.at_once = len(team.workers)
            with closing(team):
                for job, outcomes in team.in_order(remaining):
                    on_pass(outcomes)
                    yield self._rows(job, outcomes)
        else:
            yield from (self.score(job, on_pass) for job in _decoded_ahead(remaining))
        if wrong:
            raise wrong[0]

    def _rows(self, job: Job, measured: Mapping[str, Outcome]) -> dict[str, Score]:
        outcomes = {s: o for s in self.stages if (o := self._unscored(job.case, s))} | {**measured}
        metrics = self.recipe.registry.metrics
        return {name: self._row(job, name, outcomes[metrics[name].stage]) for name in self.metrics}

    def _unscored(self, case: CaseInputs, stage: str) -> Outcome | None:
        reads = self.recipe.registry.reads(stage)
        if Input.MASKS in reads and not case.masks:
            return NO_MASKS
        if Input.INPUT_IMAGE in reads and not case.input_image:
            return NO_INPUT_IMAGE
        for name in self.recipe.registry.columns([stage]):
            if case.columns.get(name) is None:
                return Failed("missing_column", f"It needs the case's {name}: pass --column {name}=VALUE.")
        return weights_unavailable(absent) if (absent := self.recipe.absent[stage]) else None

    def _row(self, job: Job, metric: str, outcome: Outcome) -> Score:
        found = raw_score(self.recipe.registry.metrics[metric], outcome, job.case.fps)
        calibration = self.recipe.protocol.metrics[metric].calibration
        return Score(
            model=None,
            suite=None,
            sample_id=str(job.case.sample_id),
            metric=metric,
            normalized=None if found.raw is None else calibration.normalize(found.raw),
            official=not (self.recipe.unofficial_because(metric) or str(job.read_as)),
            protocol=self.recipe.protocol.name,
            fingerprint=self.recipe.fingerprints[metric],
            **vars(found),
        )


def _decoded_ahead(jobs: Iterable[Job]) -> Iterator[Job]:
    with ThreadPoolExecutor(1) as decoder:
        begun = (decoder.submit(lambda job: replace(job, video=decoded(job.video)), job) for job in jobs)
        yield from (each.result() for each, _ in pairwise(chain(begun, [None])) if each)


def _require(name: str, value: object, kind: Any, expected: str) -> None:
    if not isinstance(value, kind) or isinstance(value, bool):
        raise SettingsError(f"{name} must be {expected}; got {type(value).__name__}.")


def _several(name: str, values: Iterable[Any]) -> Iterable[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise SettingsError(f"{name} must be a list, even of one; got {type(values).__name__}.")
    return values


def _existing(name: str, written: Any) -> Path:
    _require(name, written, str | os.PathLike, "a path")
    if not os.path.exists(written):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise SettingsError(f"{written} does not exist.")
    return Path(written)

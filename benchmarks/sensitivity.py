"""How each metric responds when the same clip is changed: python benchmarks/sensitivity.py CLIP...

A clip's mask is the PNG of the same name, drawn on its first frame. Every change starts from the clip
at 720p, and is written as H.264. A cell holds the median over the clips, and in brackets the worst one.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from metric_impl import score_video
from metric_impl.errors import CannotRun, Unscored
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.images import read_mask
from metric_impl.inputs.video import open_video
from metric_impl.protocol import load_protocol, parse_assignments

SIDE = 720
SMALL_SUBJECT, SMALL_SUBJECT_SPEED = 0.02, 0.2
# These may be zero or negative, so a ratio would say nothing.
BY_DIFFERENCE = ("subject_salience", "motion_accuracy")


@dataclass(frozen=True)
class Film:
    frames: list
    fps: float
    mask: np.ndarray | None
    crf: int = 18

    def redrawn(self, draw):
        """The same change to every frame, and to the mask."""
        mask = None if self.mask is None else draw(self.mask * np.uint8(255)) > 127
        return replace(self, frames=[draw(frame) for frame in self.frames], mask=mask)


def at_size(clip, side):
    height, width = clip.frames[0].shape[:2]
    scale = side / min(height, width)
    size = 2 * round(width * scale / 2), 2 * round(height * scale / 2)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return clip.redrawn(lambda image: cv2.resize(image, size, interpolation=method))


def at_rate(clip, fps):
    """Drops or repeats frames, as a converter does."""
    shown = np.arange(0, len(clip.frames), clip.fps / fps) + 1e-6
    return replace(clip, frames=[clip.frames[int(at)] for at in shown if at < len(clip.frames)], fps=fps)


def with_bars(clip):
    height, width = clip.frames[0].shape[:2]
    down, across = (height // 12 * 2, 0) if width > height else (0, width // 6 * 2)
    return clip.redrawn(
        lambda image: cv2.copyMakeBorder(image, down, down, across, across, cv2.BORDER_CONSTANT)
    )


def with_blurred_padding(clip):
    """As a phone's video is shown on a wide screen, or a wide one on a phone."""
    height, width = clip.frames[0].shape[:2]
    down, across = (height // 4 * 2, 0) if width > height else (0, width // 4 * 2)
    padded = clip.redrawn(lambda image: cv2.copyMakeBorder(image, down, down, across, across, 0))
    for frame, source in zip(padded.frames, clip.frames, strict=True):
        frame[:] = cv2.blur(cv2.resize(source, frame.shape[1::-1]), (61, 61))
        frame[down : down + height, across : across + width] = source
    return padded


def marked(clip, places):
    """A mark of 24 pixels at 720p, centred on each place in turn."""
    half = round(12 * min(clip.frames[0].shape[:2]) / SIDE)
    frames = [frame.copy() for frame in clip.frames]
    for frame, (x, y) in zip(frames, np.rint(places).astype(int).tolist(), strict=True):
        cv2.rectangle(frame, (x - half, y - half), (x + half, y + half), (255, 255, 255), -1)
        cv2.circle(frame, (x, y), half // 2, (0, 0, 0), -1)
    return replace(clip, frames=frames)


def with_watermark(clip):
    height, width = clip.frames[0].shape[:2]
    turn = 2 * np.pi * np.arange(len(clip.frames)) / clip.fps
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    return marked(clip, (width, height) + min(height, width) * (0.05 * circle - 0.1))


def shifted(image, x, y):
    matrix = np.array([[1, 0, x], [0, 1, y]], float)
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def jitter(clip, pixels):
    """Random offsets, of up to so many pixels at 720p."""
    offsets = np.random.default_rng(0).integers(-pixels, pixels + 1, (len(clip.frames), 2))
    offsets[0] = 0
    return offsets * min(clip.frames[0].shape[:2]) / SIDE


def shaken(clip):
    pairs = zip(clip.frames, jitter(clip, 3), strict=True)
    return replace(clip, frames=[shifted(frame, *offset) for frame, offset in pairs])


def frozen(clip):
    return replace(clip, frames=clip.frames[:1] * len(clip.frames))


def frozen_with_cuts(clip):
    """Holds one of its own frames for each half second. Some are mirrored, which makes a harder cut."""
    hold = round(clip.fps / 2)
    slides = [cv2.flip(frame, 1) if n % 4 > 1 else frame for n, frame in enumerate(clip.frames[::hold])]
    return replace(clip, frames=[slides[n // hold] for n in range(len(clip.frames))])


def blank_at_first(clip):
    """Four black frames after the first, which the masks must still fit."""
    black = [np.zeros_like(clip.frames[0])] * 4
    return replace(clip, frames=[clip.frames[0], *black, *clip.frames[5:]])


def small_subject(clip, speed):
    """A small copy of the subject, or else of the picture's middle, goes to and fro over the first frame."""
    still = clip.frames[0]
    height, width = still.shape[:2]
    shape = clip.mask
    if shape is None:
        shape = (
            cv2.circle(np.zeros((height, width), np.uint8), (width // 2, height // 2), height // 4, 1, -1) > 0
        )
    scale = np.sqrt(SMALL_SUBJECT / shape.mean())
    centre = np.argwhere(shape).mean(0)[::-1]
    layer = cv2.GaussianBlur(np.dstack([still, shape * np.uint8(255)]), (0, 0), max(0.4 / scale, 0.1))
    frames, masks = [], []
    for index in range(len(clip.frames)):
        travelled = 0.5 - abs(speed * index / clip.fps % 1 - 0.5)
        place = np.array([0.25 * width + travelled * min(height, width), 0.6 * height])
        drawn = cv2.warpAffine(
            layer, np.column_stack([scale * np.eye(2), place - scale * centre]), (width, height)
        )
        cover = drawn[..., 3] / np.float32(255)
        frames.append(cv2.blendLinear(np.ascontiguousarray(drawn[..., :3]), still, cover, 1 - cover))
        masks = masks or [cover > 0.5]
    return replace(clip, frames=frames, mask=masks[0])


def frozen_with_mark(clip):
    small = small_subject(replace(clip, frames=clip.frames[:1]), 0)
    small = replace(small, frames=small.frames * len(clip.frames))
    return marked(small, np.argwhere(small.mask).mean(0)[::-1] + jitter(small, 8))


def drawn_over(draw):
    """Two seconds at 12 fps, drawn from the clip's first frame. Lengths are in 256ths of its short side."""

    def make(clip):
        rng, unit = np.random.default_rng(0), min(clip.frames[0].shape[:2]) / 256
        frames = [np.clip(draw(clip, n, unit, rng), 0, 255).astype(np.uint8) for n in range(1, 25)]
        return replace(clip, frames=[clip.frames[0], *frames], fps=12)

    return make


def moved(offset):
    return drawn_over(lambda clip, n, unit, rng: shifted(clip.frames[0], *unit * np.array(offset(n, rng))))


def half_cut(pictures):
    """The lower half goes through so many pictures: its own, and others from the frame upside down."""

    def draw(clip, n, *_):
        still, half = clip.frames[0], len(clip.frames[0]) // 2
        other = np.roll(still[::-1, ::-1], np.random.default_rng(n % pictures).integers(SIDE, size=2), (0, 1))
        return np.vstack([still[:half], (other if n % pictures else still)[half:]])

    return drawn_over(draw)


def grainy(clip, n, unit, rng):
    return clip.frames[0] + cv2.resize(rng.normal(0, 10, (64, 64)), clip.frames[0].shape[1::-1])[..., None]


def subject_shaken(clip, n, unit, rng):
    still, offset = clip.frames[0], unit * rng.uniform(-8, 8, 2)
    cover = np.ones(still.shape[:2], np.float32) if clip.mask is None else np.float32(clip.mask)
    cover = shifted(cover, *offset)
    return cv2.blendLinear(shifted(still, *offset), still, cover, 1 - cover)


FAKES = {
    "Two frames alternate": drawn_over(lambda clip, n, *_: clip.frames[n % 2 * round(clip.fps / 4)]),
    "Shaken to and fro by 16": moved(lambda n, rng: (16 * (-1) ** n, 0)),
    "Shaken at random by 16": moved(lambda n, rng: rng.uniform(-16, 16, 2)),
    "Shaken at random by 32": moved(lambda n, rng: rng.uniform(-32, 32, 2)),
    "Shaken at random by 64": moved(lambda n, rng: rng.uniform(-64, 64, 2)),
    "The subject shaken by 8": drawn_over(subject_shaken),
    "Swayed by 16 at 2 Hz": moved(lambda n, rng: (16 * np.sin(np.pi * n / 3), 0)),
    "Half of it cuts": half_cut(2),
    "Half of it cuts, among 3": half_cut(3),
    "Half of it cuts, among 24": half_cut(24),
    "Flicker": drawn_over(lambda clip, n, *_: clip.frames[0] * (1 + 0.3 * (-1) ** n)),
    "Coarse grain": drawn_over(grainy),
}


@dataclass(frozen=True)
class Change:
    make: Callable[[Film], Film]
    ratio: float | None = 1
    """What a speed should be multiplied by. None: the clip's own motion is gone, so raw values are shown."""


CHANGES = {
    "360p": Change(lambda clip: at_size(clip, 360)),
    "1080p": Change(lambda clip: at_size(clip, 1080)),
    "12 fps": Change(lambda clip: at_rate(clip, 12)),
    "60 fps": Change(lambda clip: at_rate(clip, 60)),
    "Doubled frames": Change(lambda clip: at_rate(clip, 2 * clip.fps)),
    "Black bars": Change(with_bars),
    "Blurred padding": Change(with_blurred_padding),
    "CRF 35": Change(lambda clip: replace(clip, crf=35)),
    "Moving watermark": Change(with_watermark),
    "Shaken by 3 px": Change(shaken),
    "Twice as fast": Change(lambda clip: replace(clip, fps=2 * clip.fps), 2),
    "Four black frames": Change(blank_at_first),
    "Frozen": Change(frozen, 0),
    "Frozen, a mark on a small subject": Change(frozen_with_mark, 0),
    "Frozen, with cuts": Change(frozen_with_cuts, 0),
    "Only a subject of 2 % moves": Change(lambda clip: small_subject(clip, SMALL_SUBJECT_SPEED), None),
    **{
        f"Panned at {speed}": Change(moved(lambda n, _, v=speed * 256 / 12: (0.8 * v * n, 0.6 * v * n)), None)
        for speed in (0.02, 0.2, 1.5)
    },
    "Swayed by 16 at 1 Hz": Change(moved(lambda n, rng: (16 * np.sin(np.pi * n / 6), 0)), None),
    **{name: Change(make, None) for name, make in FAKES.items()},
}
UNCHANGED = "Unchanged"


def read_clip(path, mask_path, seconds, fps):
    video = open_video(path)
    if not (fps := video.fps or fps):
        raise CannotRun(f"{path} has no frame rate. Pass --fps.")
    mask = np.array(read_mask(mask_path), bool) if mask_path.exists() else None
    if mask is not None and mask.shape != (video.height, video.width):
        raise CannotRun(f"{mask_path} is not the size of {path}.")
    return at_size(Film(list(islice(video.frames(), max(2, round(seconds * fps)))), fps, mask), SIDE)


def raw_values(clip, folder, **options):
    write_h264(path := folder / "clip.mp4", clip.frames, clip.fps, clip.crf)
    scores = score_video(path, masks=[] if clip.mask is None else [clip.mask], **options)
    return {metric: score.raw for metric, score in scores.items()}


def cell(metric, change, pairs):
    """`pairs` are each clip's raw values, unchanged and changed."""
    if change is None or change.ratio is None:
        found = [after for _, after in pairs if after is not None]
        return f"{median(found):.3f} ({min(found):.3f} to {max(found):.3f})" if found else "–"
    pairs = [pair for pair in pairs if None not in pair]
    if metric in BY_DIFFERENCE and change.ratio:
        found = [after - before for before, after in pairs]
        return f"±{median(map(abs, found)):.3f} ({max(found, key=abs):+.3f})" if found else "–"
    found = [after / before for before, after in pairs if before > 0]
    if not found:
        return "–"
    worst = max(found, key=lambda ratio: abs(ratio - change.ratio))
    if not change.ratio:
        return f"× {median(found):.2f} (× {worst:.2f})"
    return f"±{median(abs(ratio / change.ratio - 1) for ratio in found):.1%} (× {worst:.2f})"


def table(results):
    """`results` are raw values by clip, change and metric."""
    first = next(iter(results.values()))
    metrics = list(first[UNCHANGED])
    rows = [["The same clip", *(f"`{metric}`" for metric in metrics)], ["---"] * (1 + len(metrics))]
    for name in first:
        pairs = ([(clip[UNCHANGED][m], clip[name][m]) for clip in results.values()] for m in metrics)
        rows.append([name, *(cell(m, CHANGES.get(name), p) for m, p in zip(metrics, pairs, strict=True))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path, metavar="CLIP")
    parser.add_argument("--masks", type=Path, help="The masks' folder. By default each clip's own.")
    parser.add_argument("--protocol", default="fair", help="The fair metrics are added to it.")
    parser.add_argument("--metric", action="append", default=[], help="By default all of the protocol's.")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--change", action="append", choices=CHANGES, metavar="ROW", help="By default all.")
    parser.add_argument("--seconds", type=float, default=2, help="How much of each clip to use.")
    parser.add_argument("--fps", type=float, help="For clips that state none.")
    parser.add_argument("--json", type=Path, help="Where to write every raw value.")
    given = parser.parse_args(arguments)
    overrides = {"boards": ["fair"]} | parse_assignments(given.set)
    options = {"protocol": given.protocol, "overrides": overrides, "metrics": given.metric}
    load_protocol(given.protocol, overrides).select(given.metric)
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for path in given.clips:
            mask = (given.masks or path.parent) / f"{path.stem}.png"
            clip = read_clip(path, mask, given.seconds, given.fps)
            print(path, "" if mask.exists() else "(no mask)", file=sys.stderr)
            found = results[str(path)] = {UNCHANGED: raw_values(clip, Path(folder), **options)}
            for name in given.change or CHANGES:
                found[name] = raw_values(CHANGES[name].make(clip), Path(folder), **options)
            if given.json:
                given.json.write_text(json.dumps(results, indent=1))
    print(table(results))


if __name__ == "__main__":
    try:
        main()
    except (CannotRun, Unscored) as error:
        sys.exit(str(error))

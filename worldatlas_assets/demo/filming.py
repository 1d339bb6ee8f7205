"""Renders a scene as each of the demo's "models" would, faults included."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from worldatlas_assets.demo.canvas import HEIGHT, MARGIN, WIDTH, Canvas, transform

FRAME_COUNT = 12
SECONDS = 11 / 8
"""From the first frame to the last, however many there are."""
# Everything is painted at this multiple of the video's size, which is also the input images' size.
SCALE = 2


@dataclass(frozen=True)
class Shot:
    """How far the subject has got, and where the camera is."""

    time: float = 0
    x: float = 0
    y: float = 0
    zoom: float = 1


def faithful(time: float, severity: float, rng: Generator) -> Shot:
    return Shot(time, zoom=1 + 0.03 * time)


def frozen(time: float, severity: float, rng: Generator) -> Shot:
    return Shot()


def drifting_camera(time: float, severity: float, rng: Generator) -> Shot:
    return Shot(0.45 * time, x=44 * severity * time, y=-10 * severity * time)


def jitter(time: float, severity: float, rng: Generator) -> Shot:
    x, y = rng.normal(0, 2.2 * severity, 2) if time else (0, 0)
    return Shot(0.5 * time, x, y)


MODELS = {"faithful": faithful, "frozen": frozen, "drifting-camera": drifting_camera, "jitter": jitter}


class Film:
    def __init__(
        self,
        scenery: Callable[[Canvas, Generator], None],
        subject: Callable[[Canvas, float], None],
        seed: int,
    ) -> None:
        rng = np.random.default_rng(seed)
        pixels = np.zeros((SCALE * (HEIGHT + 2 * MARGIN), SCALE * (WIDTH + 2 * MARGIN), 3), np.uint8)
        self._backdrop = Canvas.over(pixels, transform(SCALE * MARGIN, SCALE * MARGIN, SCALE))
        self._subject = subject
        scenery(self._backdrop, rng)
        # Paper grain gives optical flow something to hold on to in a clear sky.
        grain = cv2.GaussianBlur(rng.standard_normal(pixels.shape[:2], np.float32), (0, 0), 1.6)
        pixels[:] = np.clip(pixels + 14 * grain[..., None], 0, 255)

    def still(self, shot: Shot) -> Canvas:
        """The labelled picture at `SCALE`. Its `solid` is the subject's mask."""
        centre = transform(SCALE * WIDTH / 2, SCALE * HEIGHT / 2, SCALE * shot.zoom)
        camera = centre @ transform(-WIDTH / 2 - shot.x, -HEIGHT / 2 - shot.y)
        warp = (camera @ np.linalg.inv(self._backdrop.matrix))[:2]
        pixels = cv2.warpAffine(self._backdrop.pixels, warp, (SCALE * WIDTH, SCALE * HEIGHT))
        canvas = Canvas.over(np.asarray(pixels, np.uint8), camera)
        self._subject(canvas, shot.time)
        label = _label()
        corner = canvas.pixels[-label.shape[0] :, -label.shape[1] :]
        corner[:] = corner + (label[..., :3] - corner) * label[..., 3:] / 255
        return canvas

    def clip(self, model: str, frame_count: int, rng: Generator) -> list[NDArray[np.uint8]]:
        severity = rng.uniform(0.5, 1)
        shots = [MODELS[model](time, severity, rng) for time in np.linspace(0, 1, frame_count)]
        frames = {shot: self._frame(shot) for shot in set(shots)}
        return [frames[shot] for shot in shots]

    def _frame(self, shot: Shot) -> NDArray[np.uint8]:
        frame = cv2.resize(self.still(shot).pixels, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        return np.asarray(frame, np.uint8)


@cache
def _label() -> NDArray[np.float32]:
    label = Image.new("RGBA", (124, 44))
    draw = ImageDraw.Draw(label)
    draw.rounded_rectangle((0, 0, 110, 30), 15, (12, 16, 36, 150))
    draw.text((55, 15), "synthetic", (255, 255, 255, 235), ImageFont.load_default(19), anchor="mm")
    return np.asarray(label, np.float32)

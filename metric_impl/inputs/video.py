"""Opens a prediction and streams its frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Video:
    path: Path
    width: int
    height: int
    frame_count: int
    fps: float | None

    def frames(self) -> Iterator[NDArray[np.uint8]]:
        """Every frame as RGB. Each call decodes anew."""
        capture = cv2.VideoCapture(str(self.path))
        try:
            while (frame := capture.read()[1]) is not None:
                yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
        finally:
            capture.release()


def open_video(path: Path) -> Video:
    capture = cv2.VideoCapture(str(path))
    width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    count = sum(1 for _ in iter(capture.grab, False))
    return Video(path, int(width), int(height), count, capture.get(cv2.CAP_PROP_FPS) or None)

"""Reads what a generator was conditioned on."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from metric_impl.errors import Failed
from metric_impl.inputs.folders import is_video_file
from metric_impl.inputs.images import exif_orientation, is_image, open_image, to_rgb, turn_upright
from metric_impl.inputs.reading import reporting_io
from metric_impl.inputs.video import open_video

_UNREADABLE = "unreadable_input"


@dataclass(frozen=True)
class InputImage:
    stored: Image.Image
    orientation: int = 1

    def views(self) -> dict[str, NDArray[np.uint8]]:
        """The pixels as a generator may have seen them: some obey the EXIF orientation and some ignore it."""
        views = {"upright": np.asarray(turn_upright(self.stored, self.orientation))}
        return views if self.orientation == 1 else views | {"stored": np.asarray(self.stored)}


def is_clip(path: Path) -> bool:
    return path.is_dir() or is_video_file(path)


def read_input(path: Path, at_end: bool = False) -> InputImage:
    """A case's image, or the first or last frame of its video."""
    with reporting_io(path, _UNREADABLE):
        is_video = path.is_dir() or not (is_image(path, _UNREADABLE) or path.suffix.lower() == ".gif")
    if not (is_video or (at_end and is_clip(path))):
        with open_image(path, _UNREADABLE) as image:
            return InputImage(to_rgb(image), exif_orientation(image))
    try:
        video = open_video(path)
        return InputImage(Image.fromarray(deque(video.frames(), 1)[0] if at_end else video.first_frame()))
    except Failed as error:
        # The video's own reason would blame the prediction.
        message = f"The case's input is neither a readable image nor a readable video: {error}"
        raise Failed(error.reason if error.transient else _UNREADABLE, message, error.transient) from error

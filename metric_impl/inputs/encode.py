"""Writes H.264 files that every browser plays."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from metric_impl.files import replacing

# Otherwise x264's output depends on the number of cores, and with AVX-512 even varies between runs.
_REPEATABLE = {"threads": "1", "x264-params": "cpu-independent=1"}
# Frames are converted with the BT.601 matrix. Without the tag, browsers assume BT.709 for large ones.
_COLOURS = {"colorspace": "smpte170m"}
_CLOCK = Fraction(1, 90_000)


def write_h264(
    path: Path,
    frames: Iterable[NDArray[np.uint8]],
    fps: float,
    crf: int = 18,
    times: Sequence[float] | None = None,
) -> None:
    """Streams RGB frames into an MP4, atomically. An odd side grows by one repeated row or column.

    `times` are the seconds at which the frames are shown, if not evenly at `fps`.
    """
    remaining = iter(frames)
    first = next(remaining, None)
    if first is None:
        raise ValueError("A video needs at least one frame.")
    height, width = first.shape[:2]
    padding = ((0, height % 2), (0, width % 2), (0, 0))
    with (
        replacing(path) as temporary,
        av.open(str(temporary.absolute()), "w", "mp4", container_options={"movflags": "faststart"}) as file,
    ):
        stream = file.add_stream("libx264", Fraction(fps).limit_denominator(1001))
        stream.cctx.width, stream.cctx.height = width + width % 2, height + height % 2
        stream.cctx.pix_fmt = "yuv420p"
        stream.cctx.options = {"crf": str(crf), "preset": "veryfast", **_REPEATABLE, **_COLOURS}
        if times:
            # With reordered frames, players disagree about when the first is shown.
            stream.cctx.time_base, stream.cctx.max_b_frames = _CLOCK, 0
        for index, pixels in enumerate(chain([first], remaining)):
            frame = av.VideoFrame.from_ndarray(np.pad(pixels, padding, "edge"), "rgb24")
            if times:
                frame.pts, frame.time_base = round(times[index] / _CLOCK), _CLOCK
            file.mux(stream.encode(frame))
        file.mux(stream.encode())

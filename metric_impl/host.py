"""Settings that belong to a whole process. Our commands and workers make them; the library never does."""

import os

from metric_impl.kernels.allocator import reuse_freed_memory


def tune_process() -> None:
    """Makes this process quicker and quieter at scoring. Call it before OpenCV or JAX is imported."""
    reuse_freed_memory()
    # FFmpeg and OpenCV would print what we report as a row.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "FATAL")

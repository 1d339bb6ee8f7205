"""Settings that belong to a whole process. Our commands and workers make them; the library never does."""

import gc
import os

from platformdirs import user_cache_path

from metric_impl import devices
from metric_impl.kernels.allocator import reuse_freed_memory

COMPILED_CODE_BYTES = 2**30


def tune_process() -> None:
    """Makes this process quicker and quieter at scoring. Call it before OpenCV or JAX is imported."""
    devices.process_is_ours = True
    reuse_freed_memory()
    # A large catalog is a million lasting objects, which the default would scan again and again. Each
    # publication and each look of the sensor drops one, which only a full collection frees.
    gc.set_threshold(20_000, 20, 1)
    defaults = {
        # FFmpeg and OpenCV would print what we report as a row.
        "OPENCV_FFMPEG_LOGLEVEL": "-8",
        "OPENCV_LOG_LEVEL": "FATAL",
        # JAX would reserve three quarters of the GPU, and starve torch.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        # TRAJAN is a dozen small programs, each under JAX's threshold for keeping them.
        "JAX_COMPILATION_CACHE_DIR": str(user_cache_path("worldatlas", appauthor=False) / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_COMPILATION_CACHE_MAX_SIZE": str(COMPILED_CODE_BYTES),
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)

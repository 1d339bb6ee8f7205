"""Where the networks run. torch is imported only when a question needs it."""

import logging
import os
import platform
import re
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from metric_impl import __version__
from metric_impl.errors import CannotRun, SettingsError

DEVICE_PATTERN = r"^(auto|cpu|cuda(:\d+)?)$"
OUT_OF_MEMORY = re.compile(
    r"out of memory|RESOURCE_EXHAUSTED|ALLOC_FAILED|can't allocate memory|Insufficient memory", re.IGNORECASE
)
BREAKS_CUDA = re.compile(
    r"illegal (memory access|instruction)|misaligned address|ECC error|no kernel image|device-side assert"
    r"|unspecified launch failure|launch timed out|CUDA_ERROR_(ILLEGAL|LAUNCH_(FAILED|TIMEOUT)|ECC)",
    re.IGNORECASE,
)
# The device files of NVIDIA's driver on Linux, and under WSL its library.
NVIDIA_SIGNS = (Path("/dev/nvidiactl"), Path("/usr/lib/wsl/lib/libcuda.so"))

log = logging.getLogger(__name__)

process_is_ours = False
"""Set by `tune_process`. Only then may we choose which devices JAX opens."""


def check_device(name: str) -> str:
    if not isinstance(name, str) or not re.match(DEVICE_PATTERN, name):
        raise SettingsError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    return name


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def resolve_device(name: str = "auto") -> str:
    """ "cpu" or "cuda:N"."""
    if check_device(name) == "cpu":
        return "cpu"
    index = int(name.partition(":")[2] or 0)
    if index < gpu_count() and not why_no_gpu(index):
        return f"cuda:{index}"
    if name == "auto":
        _warn_of_idle_gpu()
        return "cpu"
    reason = why_no_gpu(index) or f"torch sees {gpu_count()} GPUs."
    raise CannotRun(f"The device is {name}, but {reason} Use --device cpu or auto.")


def describe_device(name: str = "auto") -> str:
    """Where `name` runs the networks, such as "cuda:0 (NVIDIA L4, 22 GB)" or "cpu (8 threads)"."""
    import torch

    device = resolve_device(name)
    if device == "cpu":
        threads = torch.get_num_threads()
        return f"cpu ({threads} thread{'s' * (threads > 1)})"
    gpu = torch.cuda.get_device_properties(device)
    return f"{device} ({gpu.name}, {gpu.total_memory / 2**30:.0f} GB)"


def describe_software() -> str:
    """The system and the libraries that decide a score, with no path and no name of a host or user."""
    import torch

    deciding = re.compile(r"torch|jax(lib|.cuda\d+.plugin)?|nvidia.(cublas|cudnn).*|numba|numpy|opencv.*|av")
    versions = sorted({f"{d.name} {d.version}" for d in distributions() if deciding.fullmatch(d.name)})
    system = f"{platform.system()} {platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"
    return f"WorldAtlas {__version__} on {system}, Python {platform.python_version()}, {', '.join(versions)}"


def why_no_gpu(index: int = 0) -> str | None:
    """Why this machine's NVIDIA GPU cannot be used, with the remedy. None if it can, or if there is none."""
    import torch

    if index < gpu_count():
        built_for = re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
        least, (major, minor) = min(map(int, built_for), default=0), torch.cuda.get_device_capability(index)
        if 10 * major + minor >= least:
            return None
        return (
            f"the GPU has compute capability {major}.{minor} and this torch needs {least / 10}. "
            "Install a torch built for an older CUDA."
        )
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if gpu_count() or hidden or not any(sign.exists() for sign in NVIDIA_SIGNS):
        return None
    if not (cuda := torch.version.cuda):
        return (
            "this torch was built without CUDA, so the NVIDIA GPU is unusable. Install a CUDA build of torch."
        )
    return (
        f"torch cannot open the NVIDIA GPU. It is built for CUDA {cuda}: check that `nvidia-smi` shows "
        f"CUDA {cuda.partition('.')[0]} or later. If not, update the driver."
    )


@cache
def _warn_of_idle_gpu() -> None:
    if why := why_no_gpu():
        log.warning("Running on the CPU, which is far slower, because %s", why)


def release_gpu_cache(device: str) -> None:
    """torch keeps the memory that it has freed, where JAX cannot have it."""
    if device != "cpu":
        import torch

        torch.cuda.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    # torch's CPU allocator, cuDNN, XLA and OpenCV all raise general errors with their own wording.
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))

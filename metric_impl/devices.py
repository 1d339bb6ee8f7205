"""Where the networks run. torch is imported only when a question needs it."""

import re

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


def check_device(name: str) -> str:
    if not isinstance(name, str) or not re.match(DEVICE_PATTERN, name):
        raise SettingsError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    return name


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def resolve_device(name: str = "auto") -> str:
    """ "cpu" or "cuda:N"."""
    if check_device(name) == "cpu" or (name == "auto" and not gpu_count()):
        return "cpu"
    index = int(name.partition(":")[2] or 0)
    if index >= gpu_count():
        raise CannotRun(f"The device is {name}, but torch sees {gpu_count()} GPUs. Use --device cpu or auto.")
    return f"cuda:{index}"


def release_gpu_cache(device: str) -> None:
    """torch keeps the memory that it has freed, where JAX cannot have it."""
    if device != "cpu":
        import torch

        torch.cuda.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    # torch's CPU allocator, cuDNN, XLA and OpenCV all raise general errors with their own wording.
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))

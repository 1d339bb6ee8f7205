"""Where JAX computes and in which arithmetic, whatever the host program has chosen for its own."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import jax

from metric_impl import devices

log = logging.getLogger(__name__)

# Left alone, XLA uses half of each AVX-512 register, and finds no Triton kernel for some of our products.
COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512, "xla_gpu_enable_triton_gemm": False}
jit = partial(jax.jit, compiler_options=COMPILER_OPTIONS)


@cache
def claim_device(name: str) -> tuple[Any, str]:
    """JAX's device for torch's `name`, and the name of the one it got."""
    if name != "cpu":
        index = int(name.partition(":")[2] or 0)
        _start_only(jax_platforms="cuda,cpu", jax_cuda_visible_devices=str(index))
        try:
            return {gpu.local_hardware_id: gpu for gpu in jax.local_devices(backend="cuda")}[index], name
        except (RuntimeError, KeyError) as error:
            log.debug("JAX could not open %s: %r", name, error)
            log.warning(
                "torch sees %s but JAX does not, so TRAJAN runs on the CPU, which is far slower. "
                'Install JAX\'s GPU build. In the clone: pip install -c constraints.txt ".[cuda]"',
                name,
            )
    _start_only(jax_platforms="cpu")
    return jax.local_devices(backend="cpu")[0], "cpu"


def _start_only(**settings: str) -> None:
    # Left alone, JAX takes memory on every GPU. It reads these once, so they would bind a host for good.
    if devices.process_is_ours:
        for setting, value in settings.items():
            jax.config.update(setting, value)


@contextmanager
def arithmetic(device: Any, exact: bool) -> Iterator[None]:
    """JAX's own defaults, on this thread. Unless `exact`, products use TF32 on a GPU that has it."""
    with (
        jax.default_device(device),
        jax.default_matmul_precision("highest" if exact else "default"),
        jax.enable_x64(False),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.transfer_guard("allow"),
        jax.disable_jit(False),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        yield

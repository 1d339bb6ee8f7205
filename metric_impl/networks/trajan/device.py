"""Starts JAX on the device that torch uses, and on no other."""

import logging
import os
from functools import cache
from typing import Any

import jax

log = logging.getLogger(__name__)


@cache
def claim_device(name: str) -> tuple[Any, str]:
    """JAX's device for torch's `name`, and the name of the one it got.

    JAX reads these settings once a process, so call this before any other use of it.
    """
    if name != "cpu":
        index = int(name.partition(":")[2] or 0)
        # By default JAX reserves three quarters of every GPU, which would starve torch.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax.config.update("jax_cuda_visible_devices", str(index))
        jax.config.update("jax_platforms", "cuda,cpu")
        try:
            return {gpu.local_hardware_id: gpu for gpu in jax.devices("cuda")}[index], f"cuda:{index}"
        except (RuntimeError, KeyError) as error:
            log.debug("JAX could not open %s: %r", name, error)
            log.warning(
                "torch sees %s but JAX does not, so TRAJAN runs on the CPU, which is far slower. "
                "Install JAX's GPU build with the `cuda` extra: pip install 'worldatlas[cuda]'",
                name,
            )
    jax.config.update("jax_platforms", "cpu")
    return jax.devices("cpu")[0], "cpu"

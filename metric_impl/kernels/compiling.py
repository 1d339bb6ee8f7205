"""Compiles our CPU kernels with Numba, and keeps the code between processes. They check no bounds."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
import numpy as np
from numba.core.registry import cpu_target

_TARGET = cpu_target.target_context.codegen().magic_tuple()
FEATURES: list[str] = _TARGET[2].split(",")
"""The processor's, as LLVM names them: "+avx512f"."""
_SOURCES = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
# Without reference counts, a view of an array costs nothing.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy"}


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """What Python calls. It is compiled once for each set of types, whatever the arrays' strides."""
    variants: dict[tuple[Any, ...], Callable[..., None]] = {}

    def call(*arguments: Any) -> None:
        key = tuple((each.dtype, each.ndim) if type(each) is np.ndarray else type(each) for each in arguments)
        if key not in variants:
            variants[key] = _variant(function, tuple(map(_type, arguments)))
        variants[key](*arguments)

    return call


def _type(value: Any) -> Any:
    kind: Any = numba.typeof(value)
    return kind.copy(layout="A") if isinstance(value, np.ndarray) else kind


def _variant(function: Callable[..., None], signature: tuple[Any, ...]) -> Callable[..., None]:
    # Numba's cache misses changes in other files, and two processes that store different variants under
    # one name at once can mix them up. So all that decides the code is in the name.
    digest = hashlib.sha256(repr((_SOURCES, _TARGET, str(signature))).encode()).hexdigest()
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ += digest[:16]
    variant: Any = compiled(renamed)
    with suppress(RuntimeError):  # There is no folder to write to.
        variant.enable_caching()
    variant.compile(signature)
    variant.disable_compile()
    return cast(Callable[..., None], variant)

"""Fewer and fuller launches on a GPU. Elsewhere the functions run as they are written."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, cast

import torch
from torch import Tensor

from metric_impl.devices import BREAKS_CUDA, is_out_of_memory

log = logging.getLogger(__name__)

can_compile = True


def fused[Function: Callable[..., Tensor]](function: Function) -> Function:
    """One pass over memory for a chain of pointwise operators. Its first argument is a tensor."""

    @cache
    def compiled() -> Callable[..., Tensor]:
        return torch.compile(function, dynamic=True, options={"compile_threads": 1})

    @wraps(function)
    def call(x: Tensor, *others: Any) -> Tensor:
        global can_compile
        if x.is_cuda and can_compile:
            try:
                return compiled()(x, *others)
            except Exception as error:  # Triton needs a C compiler, Python's headers and a recent GPU.
                if is_out_of_memory(error) or BREAKS_CUDA.search(str(error)):
                    raise
                can_compile = False
                cause = str(error).strip().partition("\n")[0]
                log.warning("torch.compile does not work here, so scoring is a little slower: %s", cause)
        return function(x, *others)

    return cast(Function, call)


class Replayed:
    """Records a function's launches as a CUDA graph, once for each shape, and then issues them as one."""

    def __init__(self, function: Callable[..., Sequence[Tensor]]) -> None:
        self._function = function
        self._graphs: dict[Any, tuple[torch.cuda.CUDAGraph, list[Tensor], Sequence[Tensor]]] = {}

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if not inputs[0].is_cuda:
            return self._function(*inputs)
        if (shapes := tuple(x.shape for x in inputs)) not in self._graphs:
            self._graphs[shapes] = self._record([x.clone() for x in inputs])
        graph, places, outputs = self._graphs[shapes]
        for place, x in zip(places, inputs, strict=True):
            place.copy_(x)
        graph.replay()
        return [y.clone() for y in outputs]

    def _record(self, inputs: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Sequence[Tensor]]:
        self._function(*inputs)  # The libraries choose their kernels, which they cannot do while recording.
        # Outputs are copied at once, so all graphs can share their memory.
        graph, pool = torch.cuda.CUDAGraph(), next((each.pool() for each, *_ in self._graphs.values()), None)
        # Begun in inference mode, it would leave the host's random generator unfit for graphs of its own.
        with (
            torch.cuda.device(inputs[0].device),
            torch.inference_mode(False),
            torch.cuda.graph(graph, pool, torch.cuda.Stream(), capture_error_mode="thread_local"),
            torch.inference_mode(),
        ):
            return graph, inputs, self._function(*inputs)

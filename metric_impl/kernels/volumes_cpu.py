"""`volumes.Layers` for a CPU: Winograd convolutions, one window at a time, in reused buffers."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn import functional as F

from metric_impl.kernels import winograd
from metric_impl.kernels.allocator import release_freed_memory
from metric_impl.kernels.threads import Workers, buffer
from metric_impl.kernels.volumes import Layers
from metric_impl.kernels.winograd import Filters, Prepare

# By input width. Larger batches spread the cost of a call and of its filters' transform, and leave the cache.
BATCHES = {128: 288, 256: 270, 512: 405}
# The values whose moments are taken in float32 at once.
MOMENT_RUN = 2**17
WINOGRAD_WEIGHT = re.compile(r".*(conv[12]|_tmp\.conv|conv_out)\.weight")


class CpuLayers(Layers):
    workers: Workers
    _turn = False

    def arrange(self, name: str, weight: Tensor) -> Tensor:
        return winograd.arrange(weight) if WINOGRAD_WEIGHT.fullmatch(name) else super().arrange(name, weight)

    @contextmanager
    def running(self) -> Iterator[None]:
        release_freed_memory()  # Our buffers are too large to reuse what other networks have left.
        with Workers() as self.workers:
            yield

    def by_frame(self, layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        # A new tensor of a window's size would cost more in page faults than the layer does.
        first, self._turn = layer(x[:, :1]), not self._turn
        out = buffer(f"stream {self._turn}", *x.shape[:2], *first.shape[2:])
        out[:, :1] = first
        self.workers.map(lambda t: out[:, t : t + 1].copy_(layer(x[:, t : t + 1])), range(1, x.shape[1]))
        return out

    def spatial(self, norm: str, name: str, x: Tensor) -> Tensor:
        (window,) = x
        filters = self._filters(name, x)
        out = buffer("branch", *window.shape[:-1], len(filters.bias))
        winograd.convolve_frames(window, filters, out, self.workers, self._activation(norm, x))
        return out[None]

    def mix(self, name: str, x: Tensor) -> Tensor:
        (window,) = x
        activation = self._activation(f"{name}.norm", x)
        winograd.add_convolved_volume(window, self._filters(f"{name}.conv", x), self.workers, activation)
        return x

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        def sums(frame: Tensor) -> Tensor:
            runs = frame.split(MOMENT_RUN // x.shape[-1])
            # The one operator that takes a channels-last mean and variance with vector instructions.
            moments = [torch.stack(torch.batch_norm_update_stats(run, None, None, 0)) for run in runs]
            mean, variance = torch.stack(moments, dim=1).double()
            counts = torch.tensor([len(run) for run in runs], dtype=torch.float64, device="cpu")
            return counts @ torch.stack([mean, variance + mean.square()])

        (window,) = x.flatten(2, 3)
        mean, mean_square = torch.stack(self.workers.map(sums, window)).mean(0) / window.shape[1]
        return mean[None], mean_square[None]

    def _filters(self, name: str, x: Tensor) -> Filters:
        return Filters(*self.affine(name), BATCHES[x.shape[-1]])

    def _activation(self, norm: str, x: Tensor) -> Prepare:
        (scale,), (shift,) = self.scale_and_shift(norm, x)
        return lambda source, target: F.silu(torch.addcmul(shift, source, scale, out=target), inplace=True)

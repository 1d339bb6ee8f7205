"""BootsTAPIR and TRAJAN's track autoencoder, for inference, in plain JAX."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from metric_impl.kernels.chunks import CPU_CHUNKS, GPU_CHUNKS, chunks, padded
from metric_impl.kernels.jax_runtime import arithmetic, claim_device
from metric_impl.networks.interfaces import Floats, Mask
from metric_impl.networks.track_visibility import neither_is_likely
from metric_impl.networks.trajan import autoencoder, tracker
from metric_impl.networks.trajan.features import Pyramid, feature_pyramid
from metric_impl.networks.trajan.layers import nest
from metric_impl.parameters import NetworkParameters
from metric_impl.weights.tensors import Tensors


class Trajan:
    """A `TrackNetwork`. Its `device` is "cpu" if JAX cannot use the GPU that was asked for."""

    def __init__(
        self, tapir_tensors: Tensors, autoencoder_tensors: Tensors, parameters: NetworkParameters, device: str
    ) -> None:
        self._jax_device, self.device = claim_device(device)
        self._arithmetic = partial(arithmetic, self._jax_device, parameters.precision == "float32")
        self.half = self.device != "cpu" and parameters.precision == "reference"
        self.batch_divisor = 1
        self.sizes = CPU_CHUNKS if self.device == "cpu" else GPU_CHUNKS
        with self._arithmetic():
            self.tapir = jax.device_put(tracker.prepare(nest(tapir_tensors)["tapir"]), self._jax_device)
            self.autoencoder = jax.device_put(nest(autoencoder_tensors), self._jax_device)

    def track(self, frames: NDArray[np.uint8], queries_tyx: NDArray[np.int32]) -> tuple[Floats, Mask]:
        pyramid = self.features(frames)
        estimates = self.follow(pyramid, len(frames), queries_tyx)
        if self.half and not np.isfinite(estimates).all():
            # Float16 has TF32's mantissa but not its range, and weights that overflow it once will again.
            self.half = False
            estimates = self.follow(pyramid, len(frames), queries_tyx)
        return estimates[..., :2], neither_is_likely(estimates[..., 2:])

    def reconstruct(self, support: Floats, visible: Mask, queries_txy: Floats) -> tuple[Floats, Floats]:
        outputs = self.decode(self.encode(support, visible), queries_txy)[:, : support.shape[1]]
        return outputs[..., :2], outputs[..., 2:]

    def features(self, frames: NDArray[np.uint8]) -> Pyramid:
        """Stays on the device, padded to the clip's bucket."""
        frames = padded(frames, self.sizes.frame_bucket)
        batches = chunks(frames, self.sizes.feature_frames // self.batch_divisor)
        with self._arithmetic():
            levels = zip(*(feature_pyramid(self.tapir, batch) for batch in batches), strict=True)
            return tuple(jax.lax.concatenate(level, 0)[: len(frames)] for level in levels)

    def follow(self, pyramid: Pyramid, frame_count: int, queries_tyx: NDArray[np.int32]) -> Floats:
        """(N, T, 4): x and y in pixels, and the occlusion and uncertainty logits."""
        with self._arithmetic():
            real = jax.device_put(np.arange(len(pyramid[0])) < frame_count, self._jax_device)

        def final_state(queries: Array) -> Array:
            *_, state = tracker.states(
                self.tapir, pyramid, real, queries, self.sizes.tracker_frames, self.half
            )
            return state[..., :4].swapaxes(0, 1)

        limit = self.sizes.tracker_points // (len(real) * self.batch_divisor)
        return self._in_chunks(final_state, limit, queries_tyx)[:, :frame_count]

    def track_tokens(self, support: Floats, visible: Mask) -> Floats:
        support, visible = (padded(array, self.sizes.frame_bucket, axis=1) for array in (support, visible))
        limit = self.sizes.encoder_points // (support.shape[1] * self.batch_divisor)
        return self._in_chunks(partial(autoencoder.track_tokens, self.autoencoder), limit, support, visible)

    def encode(self, support: Floats, visible: Mask) -> Floats:
        """The latents (128, 64), before they are quantised."""
        with self._arithmetic():
            return np.asarray(autoencoder.latents(self.autoencoder, self.track_tokens(support, visible)))

    def decode(self, latents: Floats, queries_txy: Floats) -> Floats:
        """(Q, 150, 4): x and y in unit coordinates, and two logits."""
        with self._arithmetic():
            memories = autoencoder.memories(self.autoencoder, latents)
        read_out = partial(autoencoder.read_out, self.autoencoder, memories)
        return self._in_chunks(read_out, self.sizes.decoder_queries // self.batch_divisor, queries_txy)

    def _in_chunks(self, function: Callable[..., Array], limit: int, *arrays: NDArray[Any]) -> Floats:
        """`function(*arrays)`, whose rows do not interact, computed at most `limit` rows at a time."""

        def run(*part: NDArray[Any]) -> Floats:
            with self._arithmetic():  # The settings belong to the thread.
                return np.asarray(function(*part))

        with ThreadPoolExecutor(self.sizes.threads) as pool:
            results = list(pool.map(run, *(chunks(array, limit) for array in arrays)))
        return np.concatenate(results)[: len(arrays[0])]

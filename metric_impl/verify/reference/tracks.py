"""tapnet's own code for BootsTAPIR and the track autoencoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from metric_impl.kernels.jax_runtime import arithmetic, claim_device
from metric_impl.networks.interfaces import Floats, Mask
from metric_impl.passes.tracks import CHECKPOINTS
from metric_impl.passes.tracks.records import TrackParameters
from metric_impl.verify.reference.source import Files, importing
from metric_impl.weights.containers import read_tensors

CHUNK = 32
"""Upstream's number of queries a call, in the tracker and in the decoder."""
EPISODE_FRAMES = 150
BOOTSTAPIR = {"pyramid_level": 1, "extra_convs": True, "softmax_temperature": 10.0}
# chex gives only type names, optax only losses.
STAND_INS = {"chex": SimpleNamespace(Array=Any, Numeric=Any, Shape=Any), "optax": SimpleNamespace()}


class ReferenceTracks:
    def __init__(self, parameters: TrackParameters, files: Files, device: str, folder: Path) -> None:
        self.batch_divisor = 1
        self._exact = parameters.precision == "float32"
        self._jax_device, self.device = claim_device(device)
        with importing("tracks", folder, STAND_INS):
            tapir_model = import_module("tapnet.models.tapir_model")
            self._utilities = import_module("tapnet.utils.model_utils")
            autoencoder_class = import_module("tapnet.trajan.track_autoencoder").TrackAutoEncoder
            unflatten = import_module("flax.traverse_util").unflatten_dict

        tapir, autoencoder = (read_tensors(name, files[name]) for name in CHECKPOINTS)
        modules = unflatten({tuple(k.rsplit("/", 1)): v for k, v in tapir.items()})
        self._tracker = tapir_model.ParameterizedTAPIR(modules, {}, BOOTSTAPIR)
        self._track = jax.jit(self._track_chunk)

        class FromTokens(autoencoder_class):  # type: ignore[misc, valid-type]
            """The whole autoencoder, given support tracks that are already encoded."""

            def encode_tracks(self, tracks: Any, **_: Any) -> Any:
                return tracks

        variables = {"params": unflatten(autoencoder, sep="/")}
        encoder, rest = autoencoder_class(), FromTokens(decoder_scan_chunk_size=CHUNK)
        self._encode = jax.jit(lambda *inputs: encoder.apply(variables, *inputs, method="encode_tracks"))
        self._decode = jax.jit(lambda inputs: rest.apply(variables, inputs))
        self._latents = partial(rest.apply, variables, method="encode")

    def features(self, frames: NDArray[np.uint8]) -> Any:
        video = self._utilities.preprocess_frames(frames[None])
        return video, self._tracker.get_feature_grids(video, is_training=False)

    def track(self, frames: NDArray[np.uint8], queries_tyx: NDArray[np.int32]) -> tuple[Floats, Mask]:
        with self._placed():
            video, grids = self.features(frames)
            chunks = _chunks(queries_tyx.astype(np.float32), CHUNK)
            tracks, visible = zip(
                *(jax.device_get(self._track(video, grids, c)) for c in chunks), strict=True
            )
        return np.concatenate(tracks), np.concatenate(visible)

    def reconstruct(self, support: Floats, visible: Mask, queries_txy: Floats) -> tuple[Floats, Floats]:
        with self._placed():
            outputs = self._outputs(self._inputs(support, visible, queries_txy))
        outputs = outputs[: len(queries_txy), : support.shape[1]]
        return outputs[..., :2], outputs[..., 2:]

    def tracker_outputs(
        self, frames: NDArray[np.uint8], queries_tyx: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The fine and the middle features, and every refinement's (queries, frames, 4) estimates."""
        with self._placed():
            video, grids = self.features(frames)
            found = self._tracker(
                video, False, queries_tyx[None], query_chunk_size=CHUNK, feature_grids=grids
            )
        tracks, *logits = (
            np.concatenate([*found[f"unrefined_{key}"], found[key]])
            for key in ("tracks", "occlusion", "expected_dist")
        )
        states = np.concatenate([tracks, np.stack(logits, -1)], -1)
        return np.asarray(grids.hires[0][0]), np.asarray(grids.lowres[0][0]), states

    def autoencoder_outputs(
        self, support: Floats, visible: Mask, queries_txy: Floats
    ) -> tuple[Floats, Floats]:
        """The latents, and (queries, 150, 4) as decoded from them."""
        with self._placed():
            inputs = self._inputs(support, visible, queries_txy)
            return np.asarray(self._latents(inputs)[0]), self._outputs(inputs)[: len(queries_txy)]

    def _inputs(self, support: Floats, visible: Mask, queries_txy: Floats) -> dict[str, Any]:
        frames, count = support.shape[1], len(queries_txy)
        # Upstream encodes all support tracks in one call, which takes 11 GB.
        size = CHUNK if self.device == "cpu" else max(1, len(support) // self.batch_divisor)
        padding = ((0, 0), (0, EPISODE_FRAMES - frames), (0, 0))
        tracks = _chunks(np.pad(support, padding), size)
        seen = _chunks(np.pad(visible[..., None].astype(np.float32), padding), size)
        boundary = np.array([frames], np.int32)
        tokens = [self._encode(*chunk, boundary) for chunk in zip(tracks, seen, strict=True)]
        return {
            "support_tracks": jax.numpy.concatenate(tokens, axis=1),
            "support_tracks_visible": None,
            "query_points": np.pad(queries_txy, ((0, -count % CHUNK), (0, 0)))[None],
            "boundary_frame": boundary,
        }

    def _outputs(self, inputs: dict[str, Any]) -> Floats:
        results = jax.device_get(self._decode(inputs))
        return np.asarray(
            np.concatenate([results.tracks, results.visible_logits, results.certain_logits], -1)[0]
        )

    def _track_chunk(self, video: Any, grids: Any, queries: Any) -> tuple[Any, Any]:
        outputs = self._tracker(video, False, queries, query_chunk_size=CHUNK, feature_grids=grids)
        visible = self._utilities.postprocess_occlusions(outputs["occlusion"], outputs["expected_dist"])
        return outputs["tracks"][0], visible[0]

    @contextmanager
    def _placed(self) -> Iterator[None]:
        # The dither is drawn from the random stream that has been JAX's default since 0.5.
        with (
            arithmetic(self._jax_device, self._exact),
            jax.threefry_partitionable(True),
        ):
            yield


def _chunks(values: Floats, size: int) -> list[Floats]:
    """Each with a batch axis in front."""
    return [values[None, start : start + size] for start in range(0, len(values), size)]

"""TRAJAN's trial. Its cost has four parts: features, queries, support tracks and targets."""

from collections.abc import Callable
from itertools import count
from time import perf_counter
from typing import Any
from unittest.mock import patch

import jax
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.video import open_video
from metric_impl.kernels.chunks import CPU_CHUNKS, chunks
from metric_impl.networks.interfaces import Floats, Mask
from metric_impl.passes.tracks import TRACKS
from metric_impl.passes.tracks.evidence import measure_tracks
from metric_impl.protocol import Protocol
from metric_impl.verify.bench.clips import Footage
from metric_impl.verify.bench.slices import growth
from metric_impl.verify.bench.trials import Extent, Trial, score
from metric_impl.verify.reference.tracks import CHUNK

LEAST_QUERIES = 64
# The autoencoder's second run is this much larger than its first, in support tracks or in targets.
LEAST_GROWTH = 128


def whole_chunks(least: int, our_limit: int) -> int:
    """The first count from `least` on that neither engine pads."""
    counts = count(least + -least % CHUNK, CHUNK)
    return next(n for n in counts if sum(map(len, chunks(np.empty(n), our_limit))) == n)


def tracks(network: Any, clip: Footage, protocol: Protocol, extent: Extent) -> Trial:
    video, wanted = open_video(clip.path), protocol.of(TRACKS)
    frames = min(video.frame_count, wanted.max_frames)
    limits = CPU_CHUNKS.encoder_points // frames, CPU_CHUNKS.decoder_queries
    totals = wanted.support_count, wanted.target_count
    counts, queries = list(totals), sum(totals)
    if extent != "whole":
        at_once = CPU_CHUNKS.tracker_points // frames
        queries = whole_chunks(max(LEAST_QUERIES, CPU_CHUNKS.threads * at_once), at_once)
        counts = [min(n, whole_chunks(queries // 2, limit)) for n, limit in zip(totals, limits, strict=True)]
        queries = min(sum(counts), queries)

    watched: Any = _Watched(network, queries)
    parameters = wanted.model_copy(update={"support_count": counts[0], "target_count": counts[1]})
    raw = score(video, "tracks", measure_tracks(video, clip.path.stem, parameters, watched))["trajan"]
    results = {"tracks (px)": watched.positions, "raw": [raw]}
    if extent != "slice" or queries == sum(totals):
        return Trial(results)

    began = perf_counter()
    saved = (watched.seconds["track"] - watched.seconds["features"]) / queries * (sum(totals) - queries)
    for axis, (small, total, limit) in enumerate(zip(counts, totals, limits, strict=True)):
        if small < total:
            large = min(total, whole_chunks(small + LEAST_GROWTH, limit))
            seconds = watched.time_reconstruction(*counts[:axis], large, *counts[axis + 1 :])
            saved += growth((small, watched.seconds["reconstruct"]), (large, seconds), total)
    return Trial(results, saved - (perf_counter() - began), f"{queries} of {sum(totals)} queries")


class _Watched:
    """Times a network's parts. It tracks the first `queries`, and repeats them in place of the others."""

    def __init__(self, network: Any, queries: int) -> None:
        self.seconds: dict[str, float] = {}
        self._network = network
        self._queries = queries

    def track(self, frames: NDArray[np.uint8], queries_tyx: NDArray[np.int32]) -> tuple[Floats, Mask]:
        with patch.object(self._network, "features", self._timed("features")):
            self.positions, visible = self._timed("track")(frames, queries_tyx[: self._queries])
        return _repeated(self.positions, len(queries_tyx)), _repeated(visible, len(queries_tyx))

    def reconstruct(self, support: Floats, visible: Mask, queries_txy: Floats) -> Any:
        self._inputs = support, visible, queries_txy
        return self._timed("reconstruct")(support, visible, queries_txy)

    def time_reconstruction(self, support: int, targets: int) -> float:
        """Warm seconds for the last inputs, repeated to these counts."""
        inputs = list(map(_repeated, self._inputs, (support, support, targets)))
        self._network.reconstruct(*inputs)
        began = perf_counter()
        self._network.reconstruct(*inputs)
        return perf_counter() - began

    def _timed(self, name: str) -> Callable[..., Any]:
        method = getattr(self._network, name)

        def timed(*arguments: Any) -> Any:
            began = perf_counter()
            result = jax.block_until_ready(method(*arguments))
            self.seconds[name] = perf_counter() - began
            return result

        return timed


def _repeated(rows: NDArray[Any], count: int) -> NDArray[Any]:
    return np.resize(rows, (count, *rows.shape[1:]))

"""Builds networks, once per process."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metric_impl.errors import CannotRun, Failed, SettingsError
from metric_impl.networks.allocator import reuse_freed_memory
from metric_impl.recipe import Recipe, weights_unavailable
from metric_impl.stages import network_checkpoints, parameters_of
from metric_impl.weights.checkpoints import locate

_loaded: dict[str, tuple[tuple[str, str], Any]] = {}


def load_network(stage: str, recipe: Recipe, device: str) -> Any:
    """The stage's network. Another recipe or device replaces the one in memory."""
    identity = (recipe.stage_fingerprints[stage], device)
    if stage not in _loaded or _loaded[stage][0] != identity:
        _loaded.pop(stage, None)
        files = {name: _file(name, recipe) for name in network_checkpoints(recipe.protocol, stage)}
        reference_dir = os.environ.get("WORLDATLAS_REFERENCE")
        parameters = parameters_of(recipe.protocol, stage)
        network = build_network(
            stage, parameters, files, device, Path(reference_dir) if reference_dir else None
        )
        _loaded[stage] = (identity, network)
    return _loaded[stage][1]


def _file(checkpoint: str, recipe: Recipe) -> Path:
    # On a cluster, the recipe comes from another machine.
    file = locate(checkpoint)
    if file is None:
        raise weights_unavailable([checkpoint])
    if file.sha256 != recipe.weights[checkpoint].sha256:
        message = (
            f"{file.path} is not the {checkpoint} file that this run began with. Use one file everywhere."
        )
        raise Failed("weights_differ", message, transient=True)
    return file.path


def build_network(
    stage: str, parameters: Any, files: Mapping[str, Path], device: str, reference_dir: Path | None = None
) -> Any:
    """Imports only what the stage needs: torch, JAX and transformers each take seconds."""
    from metric_impl.weights.containers import read_tensors

    if stage == "flow" and parameters.network == "dis":
        if parameters.engine == "reference":
            raise SettingsError('DIS flow has no reference engine. Set flow.network = "sea_raft".')
        from metric_impl.networks.dis import DisFlow

        return DisFlow()
    if parameters.engine == "reference":
        if reference_dir is None:
            raise CannotRun(
                f"{stage}.engine is reference: set WORLDATLAS_REFERENCE to the references' folder."
            )
        from metric_impl.networks import reference

        return reference.build(stage, parameters, files, device, reference_dir)
    if device == "cpu":
        reuse_freed_memory()
    if stage == "masks":
        from metric_impl.networks.sam2 import Sam2Tracker

        return Sam2Tracker(files[parameters.network], parameters, device)
    tensors = {name: read_tensors(name, path) for name, path in files.items()}
    if stage == "flow":
        from metric_impl.networks.sea_raft import SeaRaft

        return SeaRaft(tensors["sea_raft"], parameters, device)
    if stage == "tracks":
        from metric_impl.networks.trajan import Trajan

        return Trajan(tensors["bootstapir"], tensors["track_autoencoder"], parameters, device)
    from metric_impl.networks.chronometer import Chronometer

    return Chronometer(tensors["chronometer"], parameters, device)

"""Builds networks, once per process."""

import os
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from metric_impl.errors import CannotRun, Failed
from metric_impl.parameters import NetworkParameters, Parameters
from metric_impl.passes.base import Stage
from metric_impl.recipe import Recipe, weights_unavailable
from metric_impl.weights.checkpoints import locate

_loaded: dict[str, tuple[tuple[str, str], Any]] = {}


def load_network(name: str, recipe: Recipe, device: str) -> Any:
    """The named stage's network. Another recipe or device replaces the one in memory."""
    identity, stage = (recipe.stage_fingerprints[name], device), recipe.registry.stages[name]
    if name not in _loaded or _loaded[name][0] != identity:
        _loaded.pop(name, None)
        files = {each: _file(each, recipe) for each in recipe.protocol.checkpoints([name])}
        folder = os.environ.get("WORLDATLAS_REFERENCE")
        parameters = recipe.protocol.of(stage)
        _loaded[name] = (
            identity,
            build_network(stage, parameters, files, device, Path(folder) if folder else None),
        )
    return _loaded[name][1]


def build_network(
    stage: Stage[Any],
    parameters: Parameters,
    files: Mapping[str, Path],
    device: str,
    references: Path | None = None,
) -> Any:
    if stage.network is None:
        raise CannotRun(f"The stage {stage.name} asks for its network, and declares none.")
    if not (isinstance(parameters, NetworkParameters) and parameters.engine == "reference"):
        return stage.network.build(parameters, files, device)
    if stage.network.reference is None:
        raise CannotRun(f'{stage.name} has no reference engine. Set {stage.name}.engine = "worldatlas".')
    if references is None:
        raise CannotRun(
            f"{stage.name}.engine is reference: set WORLDATLAS_REFERENCE to the references' folder."
        )
    return resolve_name(stage.network.reference)(parameters, files, device, references)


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

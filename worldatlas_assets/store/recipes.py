"""The workspace's recipe: its protocol and the weights that it is scored with."""

from pathlib import Path

from pydantic import Field

from metric_impl.recipe import Recipe, WeightIdentity
from metric_impl.weights.checkpoints import failed_check
from worldatlas_assets.store.records import StoredRecord
from worldatlas_assets.workspace.settings import Workspace


class KnownWeights(StoredRecord):
    FILE = "weights.json"
    checkpoints: dict[str, tuple[str, bool]] = Field(default_factory=dict)


class KnownCode(StoredRecord):
    FILE = "plugins.json"
    names: dict[str, str] = Field(default_factory=dict)
    """See `Recipe.code_names`."""


def current_recipe(workspace: Workspace) -> Recipe:
    """A checkpoint that this machine lacks is taken to be the one last used, so its scores stay current."""
    local = Recipe.with_local_weights(workspace.protocol).weights
    known = KnownWeights.of(workspace.root)
    weights = {name: WeightIdentity(*identity, present=False) for name, identity in known.checkpoints.items()}
    for name, identity in local.items():
        # Another machine may have seen this very file come from its publisher.
        vouched = known.checkpoints.get(name) == (identity.sha256, True)
        vouched = vouched and not failed_check(name, identity.sha256)
        weights[name] = identity._replace(published=identity.published or vouched)
    return Recipe(workspace.protocol, weights, KnownCode.of(workspace.root).names)


def remember_weights(root: Path, recipe: Recipe) -> None:
    used = KnownWeights(checkpoints={name: (w.sha256, w.published) for name, w in recipe.weights.items()})
    if used != KnownWeights.of(root):
        used.keep(root)

"""The workspace's recipe: its protocol and the weights that it is scored with."""

from pathlib import Path

from metric_impl.recipe import Recipe, WeightIdentity
from metric_impl.weights.checkpoints import failed_check
from worldatlas_assets.store.records import StoredRecord
from worldatlas_assets.workspace.settings import Workspace


class KnownWeights(StoredRecord):
    checkpoints: dict[str, tuple[str, bool]]


def _path(root: Path) -> Path:
    return root / "store" / "weights.json"


def current_recipe(workspace: Workspace) -> Recipe:
    """A checkpoint that this machine lacks is taken to be the one last used, so its scores stay current."""
    local = Recipe.with_local_weights(workspace.protocol).weights
    known = KnownWeights.load(_path(workspace.root)) or KnownWeights(checkpoints={})
    weights = {name: WeightIdentity(*identity, present=False) for name, identity in known.checkpoints.items()}
    for name, identity in local.items():
        # Another machine may have seen this very file come from its publisher.
        vouched = known.checkpoints.get(name) == (identity.sha256, True)
        vouched = vouched and not failed_check(name, identity.sha256)
        weights[name] = identity._replace(published=identity.published or vouched)
    return Recipe(workspace.protocol, weights)


def remember_weights(root: Path, recipe: Recipe) -> None:
    used = KnownWeights(checkpoints={name: (w.sha256, w.published) for name, w in recipe.weights.items()})
    if used != KnownWeights.load(_path(root)):
        used.save(_path(root))

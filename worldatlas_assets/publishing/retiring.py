"""Takes a model, an import or a revision off the published results, by name."""

from pathlib import Path

from metric_impl.errors import SettingsError, require_known, unknown
from worldatlas_assets.planning.guard import absences
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.publishing.building import publishing, revising
from worldatlas_assets.publishing.publish import publish
from worldatlas_assets.store.past import Gone
from worldatlas_assets.store.revisions import now
from worldatlas_assets.workspace.layout import SETTINGS_FILE
from worldatlas_assets.workspace.settings import editing_settings


def retire(root: Path, name: str) -> str:
    """Returns what it did, as a sentence."""
    with revising(root) as store:
        stored, current = store.all(), store.current()
    revisions = [revision.revision for revision in stored]
    models = {cell.model for revision in stored if not revision.imported for cell in revision.cells}
    if name not in revisions:
        if name not in models and name not in (known := Planner(root).catalog.models):
            raise unknown("model or revision", name, {*models, *known, *revisions})
        return _retire_model(root, name, current.sample if current else None)
    if name in models:
        raise SettingsError(
            f"{name} is both a model and an import. Retire the model by listing it under retired in "
            f"{SETTINGS_FILE}, or the import's models with --from."
        )
    if current and name == current.revision:
        raise SettingsError(f"{name} is the current revision. Retire it once another has been published.")
    with publishing(root, retired=[name]) as store:
        store.path(name).unlink(missing_ok=True)
    return f"Retired the revision {name}."


def retire_seeds(root: Path, model: str) -> str:
    require_known("published model", [model], Planner(root).past.models())
    gone = Gone.of(root)
    gone.seeds[model] = now()
    gone.keep(root)
    return f"{model} owes only what the manifest asks. `worldatlas run` brings the board up to date."


def _retire_model(root: Path, model: str, sample: int | None) -> str:
    with editing_settings(root) as settings:
        settings["retired"] = list(dict.fromkeys([*settings.get("retired", []), model]))
    path = root / SETTINGS_FILE
    done = f"Retired {model}. Past revisions keep it. To undo this, take it off the retired list in {path}."
    if away := absences(Planner(root)):
        return f"{done}\nThe board will follow once this is settled too: {away[0]}"
    publish(root, sample)
    return done

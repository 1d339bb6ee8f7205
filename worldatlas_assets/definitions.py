"""The code location: the definitions for $WORLDATLAS_WORKSPACE, or for the workspace around $DAGSTER_HOME."""

import os
from pathlib import Path

import dagster as dg

from metric_impl.errors import CannotRun, SettingsError
from metric_impl.host import tune_process
from metric_impl.protocol import load_protocol
from metric_impl.recipe import Recipe
from worldatlas_assets.orchestration.build import build_definitions
from worldatlas_assets.store.recipes import current_recipe
from worldatlas_assets.workspace.layout import SETTINGS_FILE, WORKSPACE_VARIABLE, find_workspace
from worldatlas_assets.workspace.settings import Workspace


def _load() -> dg.Definitions:
    around_home = Path(os.environ.get("DAGSTER_HOME", "dagster")).parent
    named = WORKSPACE_VARIABLE in os.environ
    try:
        root = find_workspace(around_home if not named and (around_home / SETTINGS_FILE).exists() else None)
    except SettingsError:
        if named:
            raise
        # With no workspace there is still the lineage to look at.
        return build_definitions(Path.cwd(), Recipe(load_protocol(), {}))
    return build_definitions(root, current_recipe(Workspace.open(root)))


tune_process()
try:
    defs = _load()
except CannotRun as error:
    # Dagster shows an error of its own as it is, and any other below two stack traces.
    raise dg.DagsterInvalidDefinitionError(str(error)) from None

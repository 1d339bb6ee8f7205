"""The steps from an earlier format. They can be interrupted and repeated."""

import hashlib
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path

from metric_impl import plugins
from metric_impl.errors import CannotRun
from metric_impl.files import fingerprint
from metric_impl.workers.worker import probe
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.predictions import Prediction
from worldatlas_assets.planning.keys import Keys
from worldatlas_assets.starting import supply_manifest
from worldatlas_assets.store import FORMAT_VERSION, format_1
from worldatlas_assets.store.evidence import EvidenceStore
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.past import StoredPast, remember_cases
from worldatlas_assets.store.recipes import KnownCode, current_recipe
from worldatlas_assets.store.recovery import recover
from worldatlas_assets.store.revisions import RevisionStore
from worldatlas_assets.workspace.locks import holding
from worldatlas_assets.workspace.settings import Workspace


def migrate(root: Path, found: int) -> None:
    if found == 1:
        format_1.Migration(root).run()
    # Otherwise an earlier attempt got this far, or only the store's record of its format was lost.
    if min((revision.format for revision in RevisionStore(root).all()), default=found) < FORMAT_VERSION:
        with suppress(CannotRun):
            _keep_plug_ins_current(Workspace.open(root))
        with holding(root, "publish", "publishing"):
            recover(root)
    parts = PartStore(root)
    for path in list(parts.receipts.glob("calibrated-*.json")):
        path.unlink()
    for part in filter(parts.intact, {revision.cases for revision in StoredPast(root).revisions}):
        remember_cases(root, ((case["suite"], case["sample_id"]) for case in parts.read(part).to_pylist()))
    # Published results must open even where the settings or the videos cannot be read.
    with suppress(CannotRun):
        supply_manifest(Workspace.open(root))
        _forget_damaged_avi(Workspace.open(root))


def _keep_plug_ins_current(workspace: Workspace) -> None:
    """Their code was known by a hash that included their calibrations."""

    def whole(source: bytes) -> str:
        return hashlib.sha256(source).hexdigest()

    names = {plugins.code_hash(file.source): whole(file.source) for file in workspace.protocol.plugins}
    for entry in entry_points(group=plugins.ENTRY_POINT_GROUP):
        sources = plugins.installed_sources(entry.module)
        names[fingerprint(*map(plugins.code_hash, sources))] = fingerprint(*map(whole, sources))
    KnownCode(names=names).keep(workspace.root)


def _forget_damaged_avi(workspace: Workspace) -> None:
    """Format 1 scored an AVI file that had lost frames, and format 2 kept that evidence out of reach."""
    catalog, evidence = Catalog(workspace, past=StoredPast(workspace.root)), EvidenceStore(workspace.root)
    keys = Keys(catalog, current_recipe(workspace))
    for partition in catalog.partitions:
        if any(clip.path.lower().endswith(".avi") for clip in catalog.models[partition.model].files.clips()):
            for entry in catalog.entries(partition):
                path = Path(entry.video.path if isinstance(entry.video, Prediction) else "")
                if path.suffix.lower() == ".avi" and probe(path) is None:
                    for stage in workspace.protocol.registry.stages:
                        if isinstance(key := keys.of(entry, stage), str):
                            evidence.path(stage, key).unlink(missing_ok=True)

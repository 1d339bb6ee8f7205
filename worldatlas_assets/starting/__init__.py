"""The work behind `init`. It guesses once, and writes its guesses into the manifest and the settings."""

import logging
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from metric_impl.errors import SettingsError
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.manifest import MAX_SEEDS, Case, is_name
from worldatlas_assets.catalog.tree import Tree
from worldatlas_assets.figures import listed
from worldatlas_assets.starting.columns import guess_columns
from worldatlas_assets.starting.guessing import Misread, check_layout
from worldatlas_assets.starting.writing import Row, extend_manifest, write_manifest
from worldatlas_assets.store.parts import PartStore
from worldatlas_assets.store.past import StoredPast, latest, remember_cases
from worldatlas_assets.store.records import mark_format, stored_format
from worldatlas_assets.workspace.layout import MANIFEST_FILE, OWN_FOLDERS, portable
from worldatlas_assets.workspace.settings import Workspace, editing_settings

log = logging.getLogger(__name__)


def usual_count(counts: Iterable[int]) -> int:
    """The number of videos that more than half of the models reach."""
    ordered = sorted(counts, reverse=True)
    return min(ordered[len(ordered) // 2], MAX_SEEDS) if ordered else 0


def start(draft: Workspace, as_is: bool) -> Workspace:
    """Writes nothing unless all is well. `as_is` passes over doubts about the layout."""
    _check_place(Catalog(draft.changed(manifest=None)))
    catalog = Catalog(draft := guess_columns(draft))
    settings, tree = draft.settings, catalog.discovery.tree
    if not (as_is or settings.pattern):
        check_layout(catalog)
    if settings.pattern and not catalog.models:
        there = listed([tree.relative(path) for path in tree.clips_below(tree.root)] or ["no videos"])
        raise SettingsError(f"No video matches the pattern '{settings.pattern}'. {tree.root} holds {there}.")
    # The findings read the manifest and the models' settings, so a fault in either shows before any writing.
    new = catalog.findings.new_cases()
    if not (cases := catalog.all_cases if settings.manifest else new) and settings.manifest:
        raise SettingsError(f"{draft.locate(settings.manifest)} has no cases.")
    images = filter(None, map(catalog.discovery.input_of, cases))
    if settings.input and cases and not any(map(os.path.lexists, images)):
        raise SettingsError(
            f"No image matches --input '{settings.input}' for a case such as {cases[0].stem}. "
            f"The pattern starts at {tree.root}."
        )
    if not settings.manifest:
        rows = _rows(catalog, cases, path := draft.root / MANIFEST_FILE)
        if rows and not as_is and not catalog.references and all(row["seeds"] == "0" for row in rows):
            raise Misread("No two models share a case, or too few do: no case would be owed.", [])
        if os.path.lexists(path):
            raise SettingsError(f"{path} exists already. Use it with --manifest, or move it away.")
        write_manifest(path, rows)
        draft = draft.changed(manifest=MANIFEST_FILE)
    draft.save()
    if stored_format(draft.root) is None:
        mark_format(draft.root)
    remember_cases(draft.root, (case.name for case in cases))
    return draft


def add_cases(workspace: Workspace) -> list[Row]:
    """Adds to the manifest the cases that have videos and have never been in it."""
    catalog = Catalog(workspace, past=StoredPast(workspace.root))
    if not (manifest := workspace.settings.manifest):
        raise SettingsError("This workspace has neither videos nor a manifest.")
    path, new = workspace.locate(manifest), catalog.findings.new_cases()
    added = extend_manifest(path, _rows(catalog, new, path), workspace.settings.columns) if new else []
    if len(added) < len(new):
        log.warning("Some cases need the column seeds or suite, which %s lacks. Add it, and try again.", path)
    names = [(row["suite"], row["sample_id"]) for row in added]
    remember_cases(workspace.root, [*names, *(case.name for case in catalog.all_cases)])
    return added


def supply_manifest(workspace: Workspace) -> None:
    """For a workspace that took its cases from the videos' names: those that it has published."""
    root, past = workspace.root, StoredPast(workspace.root)
    if workspace.settings.manifest or not workspace.settings.predictions:
        return
    names = (MANIFEST_FILE if n == 1 else f"manifest-{n}.csv" for n in count(1))
    path, parts = next(root / name for name in names if not os.path.lexists(root / name)), PartStore(root)
    published, rows = [r for r in latest(past.revisions) if parts.intact(r.cases)], []
    if not published or published[-1].sample:
        rows = _rows(catalog := Catalog(workspace), catalog.findings.new_cases(), path)
    for case in (case for revision in reversed(published) for case in parts.read(revision.cases).to_pylist()):
        row = {key: case[key].strip() for key in ("suite", "sample_id")}
        rows.append(row | {"seeds": str(min(case["seeds"], MAX_SEEDS))})
    by_name = {(row["suite"], row["sample_id"]): row for row in rows if is_name(row["sample_id"])}
    write_manifest(path, list(by_name.values()))
    with editing_settings(root) as settings:
        settings["manifest"] = path.name
    remember_cases(root, by_name)
    log.warning("The workspace had no manifest. Its cases are now in %s.", path)


def _rows(catalog: Catalog, cases: list[Case], manifest: Path) -> list[Row]:
    # With the new cases in it, a catalog knows which suite a loose file serves.
    proposed = Catalog(catalog.workspace, past=catalog.past, more=cases)
    counts = {
        name: {case.name: model.count(case) for case in proposed.all_cases}
        for name, model in proposed.models.items()
        if name not in catalog.references
    }
    entrants = {
        suite: [each for each in counts.values() if any(n for (its, _), n in each.items() if its == suite)]
        for suite in {case.suite for case in cases}
    }
    rows = []
    for case in cases:
        seeds = usual_count(each[case.name] for each in entrants[case.suite])
        rows.append({"sample_id": case.sample_id, "suite": case.suite, "seeds": str(seeds)})
        if (image := proposed.discovery.input_of(case)) and is_name(image):
            rows[-1]["path"] = portable(image, manifest.parent)
    return rows


def _check_place(catalog: Catalog) -> None:
    """A workspace among the predictions must not hide any, nor write into a model's folder."""
    root, home = catalog.discovery.root, catalog.discovery.home
    if home is None:
        return
    tree = Tree(root)
    names = OWN_FOLDERS if home == root else [tree.relative(home).partition("/")[0]]
    for name in names:
        # Below a pattern's own folders, such as a date's, a workspace harms nothing.
        folder = home if catalog.discovery.pattern and home != root else f"{root}/{name}"
        # A case's masks look like a folder of frames.
        clips = (
            p for p in tree.clips_below(folder) if not (tree.is_folder(p) and p.startswith(f"{home}/masks/"))
        )
        if clip := next(clips, None):
            # A workspace whose settings were lost has videos of its own there.
            if name in ("cache", "exports", "reports") and os.path.isdir(f"{home}/store"):  # noqa: PTH112
                continue
            raise SettingsError(
                f"The workspace would write into {folder}, which holds videos such as {tree.relative(clip)}. "
                f"Name a folder of its own for it, such as {root}/bench."
            )

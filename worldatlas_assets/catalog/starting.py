"""The work behind `init`: check how the videos lie, list their cases, and save the workspace."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from metric_impl.errors import SettingsError
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.guessing import Doubt, doubt_about
from worldatlas_assets.catalog.manifest import Case, is_name
from worldatlas_assets.catalog.naming import DEFAULT_SUITE, Name, some
from worldatlas_assets.catalog.tree import Tree
from worldatlas_assets.catalog.writing import Row, extend_manifest, write_manifest
from worldatlas_assets.workspace.layout import MANIFEST_FILE, OWN_FOLDERS, portable
from worldatlas_assets.workspace.settings import Workspace

SAFE_COVERAGE = 0.95
"""Above this, as the rankings have it, a missing video costs a model no rank outright."""


class Misread(SettingsError):
    """The videos seem to lie otherwise than they would be read."""

    def __init__(self, doubt: Doubt) -> None:
        super().__init__(doubt.problem)
        self.doubt = doubt


def start(draft: Workspace, as_is: bool) -> Workspace:
    """Writes nothing unless all is well. `as_is` takes every video's name for a case's."""
    catalog, settings = Catalog(draft), draft.settings
    _check_place(catalog)
    if not (as_is or settings.pattern):
        _check_reading(catalog)
    if settings.pattern and not catalog.models:
        tree = catalog.discovery.tree
        there = some([tree.relative(path) for path in tree.clips_below(tree.root)]) or "no videos"
        raise SettingsError(f"No video matches the pattern '{settings.pattern}'. {tree.root} holds {there}.")
    if settings.input and catalog.all_cases and not any(map(catalog.discovery.input_of, catalog.all_cases)):
        raise SettingsError(
            f"No image matches --input '{settings.input}' for a case such as {catalog.all_cases[0].stem}. "
            f"The pattern starts at {catalog.discovery.root}."
        )
    # Counting the models reads the manifest too, so that a fault in either shows before anything is written.
    if catalog.models and not settings.manifest:
        path, named = draft.root / MANIFEST_FILE, catalog.findings.named(keep_strays=as_is)
        if len(named.doubtful) > (1 - SAFE_COVERAGE) * len(named.cases):
            raise Misread(Doubt(named.doubt()))
        if rows := _rows(catalog, named.cases, path):
            if os.path.lexists(path):
                raise SettingsError(f"{path} exists already. Use it with --manifest, or move it away.")
            write_manifest(path, rows)
            draft = _with_manifest(draft, MANIFEST_FILE)
    draft.save()
    return draft


def add_cases(workspace: Workspace, as_is: bool) -> list[Row]:
    """Adds to the manifest the cases that have videos and are not in it."""
    if not (manifest := workspace.settings.manifest):
        raise SettingsError("This workspace has no manifest, so it finds new cases by itself.")
    catalog, path = Catalog(workspace), workspace.locate(manifest)
    by_name = Catalog(_with_manifest(workspace, None), published=lambda: workspace.settings.models)
    rows = _rows(by_name, catalog.findings.unlisted(catalog.findings.named(as_is).cases), path)
    # Videos that lie in no suite's folder join the manifest's suite, if it has just one.
    if len(suites := {case.suite for case in catalog.all_cases}) == 1:
        rows = [row | {"suite": next(iter(suites))} if row["suite"] == DEFAULT_SUITE else row for row in rows]
    known = {(case.suite, case.sample_id) for case in catalog.all_cases}
    by_key = {(row["suite"], row["sample_id"]): row for row in rows}
    if rows := [row for key, row in by_key.items() if key not in known]:
        extend_manifest(path, rows)
    return rows


def _with_manifest(workspace: Workspace, manifest: str | None) -> Workspace:
    return replace(workspace, settings=workspace.settings.model_copy(update={"manifest": manifest}))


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


def _check_reading(catalog: Catalog) -> None:
    listed = catalog.workspace.settings.manifest
    if listed and _matches_any(catalog):
        return
    doubt = doubt_about(catalog.discovery.tree)
    if doubt and (doubt.pattern or not (listed or catalog.references)):
        raise Misread(doubt)


def _matches_any(catalog: Catalog) -> bool:
    tree = catalog.discovery.tree
    if not tree.listing(tree.root).folders:
        return False
    return any(any(map(model.count, catalog.all_cases)) for model in catalog.models.values())


def _rows(by_name: Catalog, names: Iterable[Name], manifest: Path) -> list[Row]:
    cases = (case for cases in by_name.suites.values() for case in cases)
    owed = {(case.suite, case.sample_id): by_name.seeds(case) for case in cases}
    rows = {}
    for name in names:
        suite, case = (part.strip() for part in name)
        if is_name(suite) and is_name(case):
            row = rows[suite, case] = {"sample_id": case, "suite": suite, "seeds": str(owed.get(name, 1))}
            if image := by_name.discovery.input_of(Case(suite=suite, sample_id=case)):
                row["path"] = portable(image, manifest.parent)
    return list(rows.values())

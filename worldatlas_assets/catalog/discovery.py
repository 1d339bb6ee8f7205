"""Finds a workspace's models and input images below its predictions folder."""

import os
from collections.abc import Sequence
from functools import cached_property

from natsort import natsorted

from metric_impl.errors import CannotRun, SettingsError
from metric_impl.inputs.names import VIDEO_SUFFIXES
from worldatlas_assets.catalog.layouts import (
    Files,
    ModelFolder,
    Place,
    match_files,
    match_inputs,
    spelled_from,
)
from worldatlas_assets.catalog.manifest import Case
from worldatlas_assets.catalog.pattern import Pattern
from worldatlas_assets.catalog.tree import Tree, spelled, stem_of
from worldatlas_assets.workspace.layout import OWN_FOLDERS
from worldatlas_assets.workspace.settings import Workspace


class Discovery:
    def __init__(self, workspace: Workspace, listed: Sequence[Case]) -> None:
        """The input images and masks of the `listed` cases are nobody's videos, wherever they lie."""
        settings = workspace.settings
        self._workspace, self._listed = workspace, listed
        self.root = str(workspace.locate(settings.predictions or "."))
        self.names = {case.stem for case in listed}
        self.pattern = Pattern(settings.pattern, cases=self.names) if settings.pattern else None

    @cached_property
    def tree(self) -> Tree:
        if not os.path.isdir(self.root):  # noqa: PTH112
            raise CannotRun(
                f"The predictions folder {self.root} does not exist. Mount it, or correct its path."
            )
        skipped = {path for paths in self._inputs.values() for path in paths}
        for case in self._listed:
            # Real footage may be both a case's input and a reference row's video.
            paths = (case.input_path, case.mask_path)
            skipped.update(
                spelled_from(self.root, p) for p in paths if p and not p.lower().endswith(VIDEO_SUFFIXES)
            )
        if (home := self.home) is not None:
            skipped |= {f"{self.root}/{name}" for name in OWN_FOLDERS} if home == self.root else {home}
        return Tree(self.root, skipped)

    @cached_property
    def home(self) -> str | None:
        """The workspace as a path in the tree, if it lies there."""
        inside = os.path.relpath(os.path.realpath(self._workspace.root), os.path.realpath(self.root))
        if inside.split("/")[0] == "..":
            return None
        return self.root if inside == "." else f"{self.root}/{inside}"

    @cached_property
    def models(self) -> dict[str, Files]:
        """Retired ones too."""
        if self._workspace.settings.predictions is None:
            return {}
        found = match_files(self.tree, self.pattern) if self.pattern else self._model_folders()
        return {name: found[name] for name in natsorted(found)}

    def is_away(self, model: str) -> bool:
        """Whether its folder is a link that leads nowhere."""
        return os.path.islink(path := f"{self.root}/{model}") and not os.path.exists(path)  # noqa: PTH110, PTH114

    def input_of(self, case: Case) -> str | None:
        """The manifest's, unless it has none or a file's name that leads nowhere."""
        name, path = case.stem, case.input_path
        if path and self._inputs and not os.path.lexists(path):
            name = stem_of(path.rpartition("/")[2]) if os.path.dirname(path) == self._beside else ""  # noqa: PTH120
        elif path:
            return path
        places = (spelled(case.suite), spelled(name)), (None, spelled(name))
        return next((self._inputs[place][0] for place in places if place in self._inputs), path)

    @cached_property
    def _beside(self) -> str:
        return str(self._workspace.locate(self._workspace.settings.manifest or ".").parent)

    @cached_property
    def _inputs(self) -> dict[Place, list[str]]:
        if not (text := self._workspace.settings.input):
            return {}
        text = text if "{" in text else f"{text.rstrip('/')}/{{case}}.*"
        return match_inputs(self.root, Pattern(text, needed=["case"], cases=self.names))

    def _model_folders(self) -> dict[str, ModelFolder]:
        tree = self.tree
        top = tree.listing(self.root)
        if not top.folders and top.videos:
            raise SettingsError(
                f"{self.root} holds videos, but it must hold one folder a model. Move them into a folder "
                "named after their model, describe them with `init --pattern`, or score them without a "
                "workspace: `worldatlas score FOLDER`."
            )
        unreadable = [path for path in top.not_utf8 if os.path.isdir(path)]  # noqa: PTH112
        for path in (*unreadable, *(path for path in top.folders if min(tree.relative(path)) < " ")):
            raise SettingsError(
                f"The model folder {tree.relative(path)!a} has unreadable characters. Rename it."
            )
        return {
            tree.relative(path): ModelFolder(tree, path) for path in top.folders if not self._is_ours(path)
        }

    def _is_ours(self, folder: str) -> bool:
        if self.home and self.home.startswith(f"{folder}/"):
            return not any(self.tree.clips_below(folder))
        try:
            return self.tree.listing(folder).ours
        except OSError:
            return False

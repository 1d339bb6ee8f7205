"""Puts the pairs' videos and inputs into a report, under names that say nothing about them."""

import hashlib
from pathlib import Path

from markupsafe import Markup

from metric_impl.errors import Unscored
from metric_impl.files import write_file
from worldatlas_assets.presentation.clips import Media
from worldatlas_assets.presentation.markup import words
from worldatlas_assets.presentation.previews import Previews, copy_pictures
from worldatlas_assets.presentation.records import Row

FOLDER = "media"
OWN_NAMES = "[0-9a-f]" * 32 + ".*"


class Copies(Media):
    def __init__(self, root: Path, report: Path) -> None:
        super().__init__(Previews(root, report / FOLDER))
        self.used: set[Path] = set()
        self.problems: set[str] = set()

    def video(self, video: Row) -> Markup:
        def copy() -> Path:
            if (source := self.previews.playable(video)) != (target := self.previews.path(video)):
                copy_pictures(source, target)
            return target

        return self.clip(copy, "Generated video")

    def address(self, content: Path | bytes) -> str:
        if isinstance(content, bytes):
            path = self.previews.folder / f"{hashlib.sha256(content).hexdigest()[:32]}.jpg"
            write_file(path, content)
            content = path
        self.used.add(content)
        return f"{FOLDER}/{content.name}"

    def excuse(self, problem: Unscored | OSError) -> str:
        """The message names a file, and so a folder and a model: it is for the report's author alone."""
        if not isinstance(problem, Unscored):
            raise problem
        self.problems.add(problem.message)
        return f"{words(problem.reason)} when this report was written."

    def remove_unused(self) -> None:
        for path in set(self.previews.folder.glob(OWN_NAMES)) - self.used:
            path.unlink()

"""A picture that needs masks, and the folder that holds them."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from metric_impl.errors import Failed, printable
from metric_impl.files import HashCache, fingerprint, replacing, sha256, temporary_name, write_json
from metric_impl.inputs.conditioning import read_input
from metric_impl.inputs.excerpt import excerpt
from metric_impl.inputs.folders import content_hash
from metric_impl.inputs.images import read_mask
from metric_impl.inputs.names import mask_files
from metric_impl.inputs.read_as import AS_WRITTEN, ReadAs
from metric_impl.inputs.reading import reporting_io
from metric_impl.inputs.video import open_video
from metric_impl.networks.interfaces import Frame, Mask
from worldatlas_assets.catalog import Catalog, Partition
from worldatlas_assets.catalog.manifest import TRACKS_ONLY, Case
from worldatlas_assets.catalog.masks import (
    META,
    PENDING,
    Making,
    MaskFolder,
    Meta,
    Origin,
    Prompt,
    SavedMask,
    own_frame_folder,
)
from worldatlas_assets.catalog.predictions import Prediction

COLOURS = ("#ff3b6b", "#00c2ff", "#ffd21f", "#35e07a", "#b66bff", "#ff8a1f")
"""Of a picture's instances, in turn."""


@dataclass(frozen=True)
class Instance:
    mask: Mask
    made_from: dict[str, Any]


@dataclass(frozen=True)
class Canvas:
    case: Case
    source: str
    """The case's input, or the video whose first frame stands in for one."""
    folder: Path
    hashes: HashCache = field(repr=False)
    model: str | None = None
    seed: str | None = None
    read_as: ReadAs = AS_WRITTEN

    @property
    def title(self) -> str:
        return " · ".join(filter(None, (self.case.sample_id, self.model, self.seed)))

    @cached_property
    def source_sha256(self) -> str:
        with reporting_io(Path(self.source), "missing_input"):
            return self.read_as.pictures(content_hash(self.source, self.hashes.sha256))

    def picture(self) -> Frame:
        if self.model is None:
            return read_input(Path(self.source)).views()["upright"]
        return excerpt(open_video(Path(self.source)), self.read_as).first_frame()

    def held(self) -> MaskFolder:
        return (
            MaskFolder.read(self.folder, self.hashes)
            if self.folder.exists()
            else MaskFolder([], [], None, None)
        )

    def state(self) -> str:
        """Changes with the picture or any mask."""
        return fingerprint(self.source_sha256, *self.held().hashes)

    def instances(self) -> list[Instance]:
        held = self.held()
        records = {saved.sha256: saved.made_from for saved in held.ours.saved_masks} if held.ours else {}
        files = zip(held.files, held.hashes, strict=True)
        return [Instance(np.asarray(read_mask(file)), records.get(digest, {})) for file, digest in files]

    def save(self, instances: Sequence[Instance], prompt: Prompt | None, weights: dict[str, str]) -> None:
        """With no prompt, a person is saving. Files that we did not write are first copied to a subfolder."""
        if self.folder.is_file():
            raise Failed("mask_is_a_file", f"The mask_path {self.folder} is one file. Make it a folder.")
        self.finish_saving()
        self._keep_foreign(self.held())
        draft, saved = self.folder / temporary_name(), []
        for index, instance in enumerate(instances):
            with replacing(path := draft / f"{index:03}.png") as temporary:
                Image.fromarray(instance.mask).convert("L").save(temporary, "PNG")
            saved.append(SavedMask(file=path.name, sha256=sha256(path), made_from=instance.made_from))
        # A video with no subject has failed. Only a case, which every model shares, can be excused.
        deleted = not (instances or prompt or self.model)
        meta = Meta(
            relative_image_path=self.case.relative_path or printable(Path(self.source).name),
            num_saved_masks=len(saved),
            saved_masks=saved,
            last_manual_deletion="worldatlas masks --edit" if deleted else None,
            worldatlas=Making(
                picture_sha256=self.source_sha256, subject=self.case.subject, prompt=prompt, weights=weights
            ),
        )
        write_json(draft / META, meta.model_dump(exclude_none=True), indent=2)
        draft.rename(self.folder / PENDING)  # From here on, readers see the new set.
        self.finish_saving()

    def finish_saving(self) -> None:
        """Also after a kill."""
        if (pending := self.folder / PENDING).is_dir():
            for path in mask_files(self.folder):
                path.unlink()
            for path in pending.iterdir():
                with replacing(self.folder / path.name) as temporary:
                    shutil.copyfile(path, temporary)
            shutil.rmtree(pending.rename(self.folder / temporary_name()))

    def _keep_foreign(self, held: MaskFolder) -> None:
        if held.origin != Origin.NOBODY and not held.as_saved:
            copies = next(path for n in count(1) if not (path := self.folder / f"before_edit_{n}").exists())
            copies.mkdir()
            for path in filter(None, (*held.files, held.meta)):
                shutil.copy2(path, copies)


def canvases(catalog: Catalog) -> list[Canvas]:
    """One for each case with an input, and one for each video that starts from text or has no mask_path."""
    found, root, hashes = [], catalog.workspace.root, catalog.hashes
    for suite, cases in catalog.suites.items():
        for case in cases:
            if case.input_path and case.mask_path and case.sample_id_policy != TRACKS_ONLY:
                found.append(Canvas(case, case.input_path, Path(case.mask_path), hashes))
        bare = not all(case.mask_path for case in cases)
        for model in catalog.models:
            from_text = (read_as := catalog.settings(model)).starts_from == "text"
            for entry in catalog.entries(Partition(model, suite)) if bare or from_text else ():
                if isinstance(video := entry.video, Prediction) and (from_text or not entry.case.mask_path):
                    folder = own_frame_folder(root, entry.case, read_as.pictures(video.sha256))
                    found.append(Canvas(entry.case, video.path, folder, hashes, model, entry.seed, read_as))
    return sorted(found, key=lambda canvas: (canvas.case.suite, canvas.case.sample_id))

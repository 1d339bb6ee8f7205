"""Finds a case's masks and hashes all that decides what they mean."""

import re
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from metric_impl.errors import Failed, NotApplicable, Unscored
from metric_impl.files import HashCache, fingerprint
from metric_impl.inputs.folders import content_hash
from metric_impl.inputs.limits import MAX_META_BYTES
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.names import mask_files
from metric_impl.inputs.read_as import ReadAs
from worldatlas_assets.catalog.manifest import Case
from worldatlas_assets.catalog.predictions import Prediction

FOLDER = "masks"
META = "meta.json"
PENDING = ".saved"
"""Holds a whole new set of masks until all of it is in place."""
REMAP_HINT = "If the manifest was written on another machine, set remap in worldatlas.toml."
NO_MASKS = Failed(
    "missing_masks",
    "The case has no masks. Type its subject into the manifest and run `worldatlas masks`, or set mask_path.",
)
NOT_IN_VIDEO = Failed(
    "subject_not_found", "The subject was not found. Look at it with `worldatlas masks --edit`."
)
NOT_IN_INPUT = NotApplicable(
    "subject_not_in_input", "The subject was not found in the input. Mark it with `worldatlas masks --edit`."
)
_PLAIN_NAME = re.compile(r"\w([\w ,.()-]{0,58}\w)?")


class Prompt(BaseModel, frozen=True):
    """What to mask. Coordinates are pixels of the upright picture."""

    text: str | None = None
    boxes: tuple[tuple[float, float, float, float], ...] = ()
    points: tuple[tuple[float, float], ...] = ()

    @property
    def places(self) -> bool:
        """Whether it points at places, and so holds for one picture only."""
        return bool(self.boxes or self.points)


class Making(BaseModel):
    picture_sha256: str
    """Of the input image, or of the video whose first frame was used."""
    subject: str | None = None
    """The manifest's, at the time."""
    prompt: Prompt | None = None
    """None if a person saved the masks in the editor."""
    weights: dict[str, str] = {}


class SavedMask(BaseModel):
    file: str
    sha256: str
    made_from: dict[str, Any] = {}


class Meta(BaseModel):
    """Upstream's meta.json, as `worldatlas masks` writes it."""

    relative_image_path: str
    num_saved_masks: int
    saved_masks: list[SavedMask]
    last_manual_deletion: str | None = None
    worldatlas: Making


class Origin(StrEnum):
    """Who made the masks that a folder holds."""

    NOBODY = "none"
    NETWORKS = "made"
    PERSON = "mended"
    ELSEWHERE = "not ours"


@dataclass(frozen=True)
class MaskFolder:
    """What a mask_path holds, and where that came from."""

    files: list[Path]
    hashes: list[str]
    meta: Path | None
    ours: Meta | None
    """None unless `worldatlas masks` wrote the meta.json."""

    @classmethod
    def read(cls, folder: Path, hashes: HashCache) -> Self:
        """Raises OSError."""
        folder = folder / PENDING if (folder / PENDING).is_dir() else folder
        files = [folder] if folder.is_file() else mask_files(folder)
        meta, ours = folder / META if (folder / META).exists() else None, None
        if meta:
            with meta.open("rb") as file, suppress(ValidationError):
                ours = Meta.model_validate_json(file.read(MAX_META_BYTES))
        return cls(files, list(map(hashes.sha256, files)), meta, ours)

    @property
    def as_saved(self) -> bool:
        held = [(file.name, digest) for file, digest in zip(self.files, self.hashes, strict=True)]
        return self.ours is not None and held == [(each.file, each.sha256) for each in self.ours.saved_masks]

    @property
    def prompt(self) -> Prompt | None:
        """What the networks made these very files from, if they did."""
        return self.ours.worldatlas.prompt if self.ours and self.as_saved else None

    @property
    def origin(self) -> Origin:
        if self.ours is None:
            # Upstream's meta.json alone records that a person deleted the masks.
            return Origin.ELSEWHERE if self.files or self.meta else Origin.NOBODY
        return (
            Origin.NETWORKS
            if self.prompt
            else Origin.PERSON
            if self.files or self.as_saved
            else Origin.NOBODY
        )

    def for_another_picture(self, sha256: str | None) -> bool:
        return self.ours is not None and self.ours.worldatlas.picture_sha256 != sha256

    def for_another_subject(self, subject: str | None) -> bool:
        """A new subject outdates what was made from words, and never what a person pointed at."""
        worded = self.prompt is not None and not self.prompt.places
        return worded and self.ours is not None and subject not in (None, self.ours.worldatlas.subject)


@dataclass(frozen=True)
class CaseMasks:
    source: MaskSource
    digest: str
    own_frame: bool = False
    """Whether they were made for this video's own first frame. Such scores are never official."""

    @property
    def deleted(self) -> bool:
        return not self.source.files and self.source.meta is not None


class MaskFinder:
    def __init__(self, root: Path, hashes: HashCache) -> None:
        self._root, self._hashes = root, hashes
        self._shared: dict[tuple[str, str], CaseMasks | Unscored] = {}
        self._own_folders: dict[tuple[str, str], bool] = {}

    def of(self, case: Case, video: Prediction | Unscored, read_as: ReadAs) -> CaseMasks | Unscored:
        key = case.suite, case.sample_id
        if case.mask_path:
            if key not in self._shared:
                self._shared[key] = _find(case, Path(case.mask_path), self._hashes)
            shared = self._shared[key]
            # A case that is excused is so for every model.
            excused = shared.deleted if isinstance(shared, CaseMasks) else isinstance(shared, NotApplicable)
            if excused or read_as.starts_from != "text":
                return shared
        if key not in self._own_folders:
            self._own_folders[key] = case_folder(self._root, case).is_dir()
        if not (isinstance(video, Prediction) and self._own_folders[key]):
            return NO_MASKS
        pictures = read_as.pictures(video.sha256)
        return _find(case, own_frame_folder(self._root, case, pictures), self._hashes, pictures)


def with_default_masks(case: Case, root: Path) -> Case:
    """A case with no input keeps no mask_path, since each of its videos has masks of its own."""
    if case.mask_path or not case.input_path:
        return case
    return case.model_copy(update={"mask_path": str(case_folder(root, case))})


def case_folder(root: Path, case: Case) -> Path:
    return root / FOLDER / _folder_name(case.suite) / _folder_name(case.sample_id)


def own_frame_folder(root: Path, case: Case, video_sha256: str) -> Path:
    return case_folder(root, case) / video_sha256[:16]


def _find(
    case: Case, folder: Path, hashes: HashCache, video_sha256: str | None = None
) -> CaseMasks | Unscored:
    try:
        held = MaskFolder.read(folder, hashes)
        files, meta, ours = held.files, held.meta, held.ours
        contents = [*held.hashes, *([hashes.sha256(meta)] if meta else [])]
    except OSError as error:
        if video_sha256 or folder.parts[-3:] == case_folder(Path(), case).parts:
            return NO_MASKS
        return Failed("missing_masks", f"Cannot read {error.filename}: {error.strerror}. {REMAP_HINT}")
    input_path = Path(case.input_path) if case.input_path and not video_sha256 else None
    try:
        input_sha256 = input_path and content_hash(str(input_path), hashes.sha256)
    except OSError as error:
        return Failed("missing_input", f"Cannot read {error.filename}: {error.strerror}. {REMAP_HINT}")
    if input_sha256 and case.source_sha256 and case.source_sha256.lower() != input_sha256:
        return Failed("input_mismatch", f"{case.input_path} does not have the manifest's source_sha256.")
    if ours is None:
        source = MaskSource(
            tuple(files), meta, input_path, case.relative_path, case.mask_count, case.has_mask
        )
        digest = fingerprint(contents, input_sha256, case.relative_path, case.mask_count, case.has_mask)
        return CaseMasks(source, digest, own_frame=bool(video_sha256))
    if held.for_another_picture(input_sha256 or video_sha256) or held.for_another_subject(case.subject):
        message = f"The masks in {folder} are for another picture or subject. Run `worldatlas masks`."
        return Failed("masks_outdated", message)
    if not files and not ours.saved_masks and not ours.last_manual_deletion:
        return NOT_IN_VIDEO if video_sha256 else NOT_IN_INPUT
    # How the masks were made decides nothing, and people may add or delete files beside our record.
    source = MaskSource(tuple(files), None if files else meta, input_path)
    digest = fingerprint(held.hashes or contents, input_sha256)
    return CaseMasks(source, digest, own_frame=bool(video_sha256))


def _folder_name(name: str) -> str:
    """An id may be a whole prompt, slashes included."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    return f"{re.sub('[^A-Za-z0-9]+', '_', name)[:48]}~{fingerprint(name)[:10]}"

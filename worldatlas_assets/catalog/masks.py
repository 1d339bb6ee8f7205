"""Finds a case's masks and hashes all that decides what they mean."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from metric_impl.errors import Failed, Unscored
from metric_impl.files import HashCache, fingerprint
from metric_impl.inputs.folders import content_hash
from metric_impl.inputs.limits import MAX_META_BYTES
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.names import mask_files
from worldatlas_assets.catalog.manifest import Case

FOLDER = "masks"
META = "meta.json"
REMAP_HINT = "If the manifest was written on another machine, set remap in worldatlas.toml."
NO_MASKS = Failed(
    "missing_masks",
    "The case has no masks. Type its subject into the manifest and run `worldatlas masks`, or set mask_path.",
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

    def lists(self, files: list[Path], hashes: HashCache) -> bool:
        """Whether these are the very files that were saved."""
        return [(f.name, hashes.sha256(f)) for f in files] == [(m.file, m.sha256) for m in self.saved_masks]

    def outdated_by(self, subject: str | None, files: list[Path], hashes: HashCache) -> bool:
        """A new subject outdates what was made from words, and never what a person pointed at."""
        prompt = self.worldatlas.prompt
        if subject in (None, self.worldatlas.subject) or not prompt or prompt.places:
            return False
        return self.lists(files, hashes)


@dataclass(frozen=True)
class CaseMasks:
    source: MaskSource
    digest: str
    own_frame: bool = False
    """Whether they were made for this video's own first frame. Such scores are never official."""


class MaskFinder:
    def __init__(self, root: Path, hashes: HashCache) -> None:
        self._root, self._hashes = root, hashes
        self._shared: dict[tuple[str, str], CaseMasks | Unscored] = {}
        self._own_folders: dict[tuple[str, str], bool] = {}

    def of(self, case: Case, video_sha256: str | None) -> CaseMasks | Unscored:
        key = case.suite, case.sample_id
        if case.mask_path:
            if key not in self._shared:
                self._shared[key] = _find(case, Path(case.mask_path), self._hashes)
            return self._shared[key]
        if key not in self._own_folders:
            self._own_folders[key] = case_folder(self._root, case).is_dir()
        if not (video_sha256 and self._own_folders[key]):
            return NO_MASKS
        return _find(case, own_frame_folder(self._root, case, video_sha256), self._hashes, video_sha256)


def with_default_masks(case: Case, root: Path) -> Case:
    """A case with no input keeps no mask_path, since each of its videos has masks of its own."""
    if case.mask_path or not case.input_path:
        return case
    return case.model_copy(update={"mask_path": str(case_folder(root, case))})


def case_folder(root: Path, case: Case) -> Path:
    return root / FOLDER / _folder_name(case.suite) / _folder_name(case.sample_id)


def own_frame_folder(root: Path, case: Case, video_sha256: str) -> Path:
    return case_folder(root, case) / video_sha256[:16]


def read_meta(folder: Path) -> Meta | None:
    """None unless `worldatlas masks` wrote it."""
    try:
        with (folder / META).open("rb") as file:
            return Meta.model_validate_json(file.read(MAX_META_BYTES))
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None


def _find(
    case: Case, folder: Path, hashes: HashCache, video_sha256: str | None = None
) -> CaseMasks | Unscored:
    try:
        files = [folder] if folder.is_file() else mask_files(folder)
        meta = folder / META if (folder / META).exists() else None
        contents = [hashes.sha256(file) for file in (*files, meta) if file]
        ours = read_meta(folder) if meta else None
    except OSError as error:
        if video_sha256 or folder.parts[-3:] == case_folder(Path(), case).parts:
            return NO_MASKS
        return Failed("missing_masks", f"Cannot read {error.filename}: {error.strerror}. {REMAP_HINT}")
    try:
        input_sha256 = content_hash(case.input_path, hashes.sha256) if case.input_path else None
    except OSError as error:
        return Failed("missing_input", f"Cannot read {error.filename}: {error.strerror}. {REMAP_HINT}")
    if input_sha256 and case.source_sha256 and case.source_sha256.lower() != input_sha256:
        return Failed("input_mismatch", f"{case.input_path} does not have the manifest's source_sha256.")
    input_path = Path(case.input_path) if case.input_path else None
    if ours is None:
        source = MaskSource(
            tuple(files), meta, input_path, case.relative_path, case.mask_count, case.has_mask
        )
        digest = fingerprint(contents, input_sha256, case.relative_path, case.mask_count, case.has_mask)
        return CaseMasks(source, digest, own_frame=bool(video_sha256))
    if ours.worldatlas.picture_sha256 != (input_sha256 or video_sha256) or ours.outdated_by(
        case.subject, files, hashes
    ):
        message = f"The masks in {folder} are for another picture or subject. Run `worldatlas masks`."
        return Failed("masks_outdated", message)
    if not files and not ours.saved_masks and not ours.last_manual_deletion:
        return Failed(
            "subject_not_found", "The subject was not found. Look at it with `worldatlas masks --edit`."
        )
    # How the masks were made decides nothing, and people may add or delete files beside our record.
    source = MaskSource(tuple(files), None if files else meta, input_path)
    digest = fingerprint(contents[: len(files)] or contents, input_sha256)
    return CaseMasks(source, digest, own_frame=bool(video_sha256))


def _folder_name(name: str) -> str:
    """An id may be a whole prompt, slashes included."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    return f"{re.sub('[^A-Za-z0-9]+', '_', name)[:48]}~{fingerprint(name)[:10]}"

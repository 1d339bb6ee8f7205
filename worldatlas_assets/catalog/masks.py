"""Finds a case's masks and hashes all that decides what they mean."""

from dataclasses import dataclass
from pathlib import Path

from metric_impl.errors import Failed, Unscored
from metric_impl.files import HashCache, fingerprint
from metric_impl.inputs.folders import content_hash
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.names import mask_files
from worldatlas_assets.catalog.manifest import Case

REMAP_HINT = "If the manifest was written on another machine, set remap in worldatlas.toml."


@dataclass(frozen=True)
class CaseMasks:
    source: MaskSource
    digest: str
    own_frame: bool = False
    """Whether they were made for this video's own first frame. Such scores are never official."""


def find_masks(case: Case, hashes: HashCache) -> CaseMasks | Unscored:
    if case.mask_path is None:
        return Failed("missing_masks", "The case has no masks. Give it a mask_path in the manifest.")
    folder = Path(case.mask_path)
    try:
        files = [folder] if folder.is_file() else mask_files(folder)
        meta = folder / "meta.json" if (folder / "meta.json").exists() else None
        contents = [hashes.sha256(file) for file in (*files, meta) if file]
    except OSError as error:
        return Failed("missing_masks", f"Cannot read {error.filename}: {error.strerror}. {REMAP_HINT}")
    try:
        input_sha256 = content_hash(case.input_path, hashes.sha256) if case.input_path else None
    except OSError as error:
        return Failed("missing_input", f"Cannot read {error.filename}: {error.strerror}. {REMAP_HINT}")
    if input_sha256 and case.source_sha256 and case.source_sha256.lower() != input_sha256:
        return Failed("input_mismatch", f"{case.input_path} does not have the manifest's source_sha256.")
    source = MaskSource(
        files=tuple(files),
        meta=meta,
        input_path=Path(case.input_path) if case.input_path else None,
        relative_path=case.relative_path,
        declared_count=case.mask_count,
        has_mask=case.has_mask,
    )
    digest = fingerprint(contents, input_sha256, case.relative_path, case.mask_count, case.has_mask)
    return CaseMasks(source, digest)

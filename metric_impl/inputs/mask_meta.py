"""Checks a case's mask files against its manifest row and its meta.json."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from metric_impl.errors import Failed, NotApplicable
from metric_impl.inputs.limits import MAX_INSTANCES, MAX_META_BYTES, check_limit
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.reading import reading

_UNREADABLE = "invalid_mask_meta"


def check_listing(source: MaskSource) -> None:
    """Passes if there are masks and every record of them agrees. Reads no image."""
    count = len(source.files)
    check_limit(count, MAX_INSTANCES, "The case", "masks", "Merge some into one file.")
    meta = _read_meta(source.meta) if source.meta else {}
    if count == 0 and not (meta.get("last_manual_deletion") or meta.get("manual_deletions")):
        message = "The case has no masks. Add one image per moving object to its mask_path, or pass --mask."
        raise Failed("missing_masks", message)
    if source.declared_count not in (None, count):
        raise _mismatch(f"The manifest's mask_count is {source.declared_count}, and {count} masks were found")
    if source.has_mask not in (None, count > 0):
        raise _mismatch(f"The manifest's has_mask is {json.dumps(source.has_mask)}, and {count} were found")
    if source.meta:
        _check_meta(meta, source)
    if count == 0:
        raise NotApplicable("masks_manually_deleted", "Every mask of this case was deleted by hand.")


def _read_meta(path: Path) -> dict[str, Any]:
    with reading(path, _UNREADABLE) as file:
        content = file.read(MAX_META_BYTES + 1)
    check_limit(len(content), MAX_META_BYTES, str(path), "bytes", "Remove what is not needed.")
    try:
        meta = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Failed(_UNREADABLE, f"{path} is not valid JSON ({error}). Mend or remove it.") from error
    if not isinstance(meta, dict):
        raise Failed(_UNREADABLE, f"{path} must hold a JSON object. Mend or remove it.")
    return meta


def _check_meta(meta: dict[str, Any], source: MaskSource) -> None:
    count, saved, listed = len(source.files), meta.get("num_saved_masks"), meta.get("saved_masks")
    if type(saved) is not int or saved != count:
        raise _mismatch(f"{source.meta} has num_saved_masks {saved!r}, and {count} masks were found")
    if not isinstance(listed, list) or len(listed) != count:
        raise _mismatch(f"{source.meta} needs a saved_masks list with one entry for each of {count} masks")
    if source.relative_path is not None:
        named = meta.get("relative_image_path")
        key = _image_key(named) if isinstance(named, str) else None
        if key is None or key != _image_key(source.relative_path):
            raise _mismatch(f"{source.meta} is for the image {named!r}, not {source.relative_path!r}")


def _image_key(relative_path: str) -> PurePosixPath | None:
    path = PurePosixPath(relative_path)
    if path.is_absolute() or ".." in path.parts:
        return None
    return path if path.parts[:1] == ("dynamic",) else "dynamic" / path


def _mismatch(cause: str) -> Failed:
    return Failed("mask_mismatch", f"{cause}. Restore the case's masks, or correct the record.")

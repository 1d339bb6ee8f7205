"""Guesses what the columns of somebody else's list of cases hold."""

from contextlib import suppress
from itertools import islice

from metric_impl.errors import SettingsError
from metric_impl.inputs.names import IMAGE_SUFFIXES
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.records import read_rows
from worldatlas_assets.workspace.settings import Workspace

ROWS_LOOKED_AT = 2000


def guess_columns(draft: Workspace) -> Workspace:
    """For a manifest without sample_id. That is the column whose values the videos are named after."""
    given, manifest = draft.settings.columns, draft.settings.manifest
    if not manifest or "sample_id" in given:
        return draft
    with suppress(SettingsError):
        if "sample_id" in next(read_rows(draft.locate(manifest), "sample_id"), (0, ["sample_id"]))[1]:
            return draft
    rows = [row for _, row in islice(read_rows(draft.locate(manifest), None), ROWS_LOOKED_AT)]
    texts = {key: [str(row[key]) for row in rows if key in row] for key in (rows[0] if rows else ())}
    if any("sample_id" in row for row in rows):
        return draft
    tree = Catalog(draft.changed(manifest=None)).discovery.tree
    names = "\n".join(map(tree.relative, islice(tree.clips_below(tree.root), ROWS_LOOKED_AT)))
    unique = (key for key, values in texts.items() if len(set(values)) == len(rows))
    borne = {key: sum(len(value) for value in texts[key] if value in names) for key in unique}
    if not any(borne.values()):
        raise SettingsError(
            f"{draft.locate(manifest)} has no sample_id column, and none of {', '.join(texts)} holds "
            "the videos' names. Say which does, with --column sample_id=NAME."
        )
    candidates = {
        "sample_id": [max(borne, key=borne.__getitem__)],
        "prompt": [key for key in texts if "prompt" in key.lower() or "caption" in key.lower()],
        "path": [key for key, values in texts.items() if values[0].lower().endswith(IMAGE_SUFFIXES)],
    }
    found = {ours: keys[0] for ours, keys in candidates.items() if keys and ours not in texts}
    return draft.changed(columns=found | given)

"""The line of settings that a model needs, judged from a few of its videos. It runs no network."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import tomlkit

from metric_impl.errors import Unscored
from metric_impl.inputs.conditioning import read_input
from metric_impl.inputs.excerpt import continues, excerpt
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.masks import align
from metric_impl.inputs.read_as import Misread
from metric_impl.inputs.video import open_video
from worldatlas_assets.catalog import Catalog, Entry
from worldatlas_assets.catalog.predictions import Prediction

LOOKED_AT = 5


def mending(catalog: Catalog, models: Iterable[str]) -> str | None:
    """What to tell the user about those models of which half the videos or more fail in one way.

    Not all need fail: a redrawn frame may pass, and so does either end of a clip in which little moves.
    """
    lines = []
    for model in models:
        entries = [
            (Path(entry.video.path), entry.input_path, entry)
            for partition in catalog.partitions
            if partition.model == model
            for entry in catalog.entries(partition)
            if isinstance(entry.video, Prediction) and entry.input_path
        ]
        chosen, found = entries[:: max(1, len(entries) // LOOKED_AT)], Counter[str | None]()
        for each in chosen:
            with suppress(Unscored):  # A broken file says nothing of its model.
                found[_setting(*each)] += 1
            if found[None] > len(chosen) / 2:
                break
        for setting, count in (found - Counter({None: found[None]})).most_common(1):
            if 2 * count >= found.total():
                key = tomlkit.key(["models", model]).as_string()
                lines.append(f"{key}.{setting}  # {count} of {found.total()} checked")
    advice = (
        "These models' videos do not open on their inputs as worldatlas.toml says. If each line is true of "
        "its model, put it at the top of that file, and then run `worldatlas masks` and `worldatlas run`. "
        '"text" also suits a model that redraws its input too far for the same masks.'
    )
    return "\n".join([advice, *lines]) if lines else None


def _setting(file: Path, input_path: Path, entry: Entry) -> str | None:
    source = MaskSource((), input_path=input_path, geometry=entry.geometry, verify=entry.verify)
    video = excerpt(open_video(file), entry.read_as)
    try:
        align(source, read_input(input_path, continues(video)), video)
    except Misread as error:
        return error.setting
    return None

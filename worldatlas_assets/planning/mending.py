"""The line of settings that a model needs, judged from a few of its videos. It runs no network."""

from collections import defaultdict
from collections.abc import Callable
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


def mending(catalog: Catalog, chosen: Callable[[str, Entry], bool]) -> str | None:
    """What to tell the user about the models whose chosen videos all fail in one way."""
    entries = defaultdict[str, list[Entry]](list)
    for each in catalog.partitions:
        entries[each.model] += (entry for entry in catalog.entries(each) if chosen(each.model, entry))
    lines = [
        f"{tomlkit.key(['models', model]).as_string()}.{found.pop()}"
        for model, its in entries.items()
        if len(found := _settings(its[:: max(1, len(its) // LOOKED_AT)])) == 1
    ]
    advice = (
        "These models' videos do not open on their inputs as worldatlas.toml says. If each line is true of "
        "its model, put it at the top of that file, and then run `worldatlas masks` and `worldatlas run`."
    )
    return "\n".join([advice, *lines]) if lines else None


def _settings(entries: list[Entry]) -> set[str]:
    settings = set()
    for entry in entries:
        if isinstance(found := entry.video, Prediction) and (path := entry.input_path):
            source = MaskSource((), input_path=path, geometry=entry.geometry, verify=entry.verify)
            try:
                video = excerpt(open_video(Path(found.path)), entry.read_as)
                align(source, read_input(path, continues(video)), video)
                return set()
            except Unscored as error:
                settings |= {error.setting} if isinstance(error, Misread) and error.setting else set()
    return settings

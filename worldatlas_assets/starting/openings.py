"""Videos of one case open on the same picture, if they were made from one. Those of one model do not."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import combinations, islice
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from metric_impl.errors import Unscored
from metric_impl.inputs.video import open_video

LOOKED_AT = 3
THUMBNAIL = 16, 16
# In grey levels. Another scene differs by more, and by over twice as much as another crop of the same one.
OTHER_PICTURE = 24


def first_is_the_case(paths: Mapping[tuple[str, str], str]) -> int:
    """1 if videos that share the first name open alike, -1 if those that share the second do, else 0."""
    firsts = set(islice(dict.fromkeys(first for first, _ in paths), LOOKED_AT))
    seconds = set(islice(dict.fromkeys(second for first, second in paths if first in firsts), LOOKED_AT))
    pictures = {}
    for names, path in paths.items():
        if names[0] in firsts and names[1] in seconds:
            with suppress(Unscored):
                pictures[names] = _thumbnail(path)
    pairs = [(a, b, np.abs(pictures[a] - pictures[b]).mean()) for a, b in combinations(pictures, 2)]
    gaps = [[gap for a, b, gap in pairs if a[side] == b[side]] for side in (0, 1)]
    if not all(gaps):
        return 0
    within_first, within_second = map(median, gaps)
    if max(within_first, within_second) < max(OTHER_PICTURE, 2 * min(within_first, within_second)):
        return 0
    return 1 if within_first < within_second else -1


def _thumbnail(path: str) -> NDArray[np.float32]:
    picture = Image.fromarray(open_video(Path(path)).first_frame())
    return np.asarray(picture.resize(THUMBNAIL, Image.Resampling.BOX), np.float32)

"""Finds the picture between black bars, or between two strips of any plain or blurred padding."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from metric_impl.inputs.flags import is_blank
from metric_impl.networks.interfaces import Floats, Frame

# In grey levels: black, and the largest step between neighbours in plain or blurred padding.
_BLACK, _SMOOTH = 12, 6
# Shares of a line that are neither: a bar may carry a logo, and ends where a line is plainly picture.
_BAR_SHARE, _EDGE_SHARE = 0.15, 0.4
# Shares of a side: of each strip that is not black, and of both together.
_LEAST_PADDING, _MOST_PADDING = 0.03, 0.75


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


def find_picture(frames: Iterable[Frame]) -> Box:
    """Padding lasts all through the clip, so a clip without any is known by its first frame."""
    shares = None
    for frame in frames:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        found = [_shares(lines) * (shown := not is_blank(frame)) for lines in (cv2.transpose(grey), grey)]
        shares = list(map(np.maximum, found, shares or found))
        if shown and not any(lit[[0, -1]].min() <= _BAR_SHARE or _seam(steps) for lit, steps in shares):
            break
    assert shares
    (left, right), (top, bottom) = (_between_padding(*each) for each in shares)
    return Box(left, top, right, bottom)


def _shares(lines: cv2.typing.MatLike) -> Floats:
    """For each line, how much of it is not black, and how much differs abruptly from the line before."""
    kernels = np.array([[0, -1, 1, 0], [0.5, -1.5, 1.5, -0.5]], np.float32)
    # The second is a step less the mean of its neighbours, which leaves nothing of a blurred slope.
    step, sudden = (cv2.convertScaleAbs(cv2.filter2D(lines, cv2.CV_16S, k[:, None])) for k in kernels)
    counts = np.count_nonzero([lines > _BLACK, np.minimum(step, sudden) > _SMOOTH], axis=2)
    return np.asarray(counts / lines.shape[1], np.float32)


def _between_padding(lit: Floats, steps: Floats) -> tuple[int, int]:
    """A black bar has a straight edge, which the dark around a lit object has not."""
    ends = [(end, int(np.argmax(end > _BAR_SHARE))) for end in (lit, lit[::-1])]
    sharp = [dark if end[dark : dark + 2 + len(lit) // 200].max() > _EDGE_SHARE else 0 for end, dark in ends]
    # Where the picture itself is dark at one bar, the opposite bar tells how wide it is.
    first, last = (own or min(dark, max(sharp)) for own, (_, dark) in zip(sharp, ends, strict=True))
    first, last = max((first, last), _seam(steps) or (0, 0), key=sum)
    return (first, len(lit) - last) if first + last < _MOST_PADDING * len(lit) else (0, len(lit))


def _seam(steps: Floats) -> tuple[int, int] | None:
    """The widths of two smooth strips with straight edges. They must be alike, or a sky would be one."""
    widths, heights, slack = [], [], 4 + len(steps) // 200
    for end in steps, np.roll(steps[::-1], 1):
        # An encoder's ringing comes a few lines before the seam.
        rough = int(np.argmax(end > _BAR_SHARE))
        widths.append(width := rough + int(np.argmax(end[rough : rough + slack])))
        heights.append(end[width] - np.median(end[:width] if width else 1))
    alike = abs(widths[0] - widths[1]) <= slack / 2 and min(widths) > _LEAST_PADDING * len(steps)
    return (widths[0], widths[1]) if alike and np.mean(heights) > _EDGE_SHARE else None

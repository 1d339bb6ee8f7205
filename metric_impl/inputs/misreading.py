"""Finds out why a video does not open on its input, and which setting mends that."""

from contextlib import closing
from itertools import islice, product
from pathlib import Path

import numpy as np

from metric_impl.inputs.alignment import MIN_CORRELATION, estimate_view, usual_match
from metric_impl.inputs.conditioning import is_clip, read_input
from metric_impl.inputs.excerpt import continues, settings_of
from metric_impl.inputs.read_as import Misread
from metric_impl.inputs.registration import COARSE, Registration
from metric_impl.inputs.video import Frame, Video, open_video

# Of a correlation. The ends of a clip in which nothing moves differ by less.
_CLEARLY_CLOSER = 0.01
_PANELS = (2, 1), (1, 2), (3, 1), (1, 3)
# A panel that changes this many times less than another only holds a picture.
_STILLER = 5


def check_ends(path: Path, video: Video) -> None:
    """Raises `Misread` if the video opens on the end of its input clip that its settings do not name."""
    if not is_clip(path):
        return
    ends = [read_input(path, at_end).views() for at_end in (False, True)]

    def fits(end: bool, frame: Frame) -> bool:
        ours, other = (estimate_view(ends[each], frame)[1] for each in (end, not end))
        return ours.verified and ours.detail_correlation > other.detail_correlation + _CLEARLY_CLOSER

    if not fits(not continues(video), video.first_frame()):
        return
    finding, setting = f"continues from the last frame of {path}", 'starts_from = "input_end"'
    if continues(video):
        finding, setting = f"starts from the first frame of {path}", 'starts_from = "input"'
        replayed = open_video(path).frame_count
        with closing(video.frames()) as frames:
            if video.frame_count > replayed and fits(True, next(islice(frames, replayed - 1, None))):
                skipped = settings_of(video).skip_frames + replayed
                finding, setting = f"replays {path} before it goes on", f"skip_frames = {skipped}"
    raise Misread.of("starts_at_other_end", f"The video {finding}. To read it so", setting)


def mismatch(path: str, image: Frame, video: Video, correlation: float) -> Misread:
    """For a first frame that, as a whole, does not show the input."""
    first, (x, y, *_) = video.first_frame(), settings_of(video).crop or (0, 0)
    for across, down in _PANELS:
        width, height = video.width // across, video.height // down
        if min(width, height) < COARSE / 2:  # So few pixels match by chance.
            continue
        corners = list(product(range(0, across * width, width), range(0, down * height, height)))
        panels = [np.s_[top : top + height, left : left + width] for left, top in corners]
        if any(usual_match(Registration(image, first[panel])).verified for panel in panels):
            steps = (np.abs(frame.astype(np.int16) - first) for frame in video.frames())
            changes = np.max([[step[panel].mean() for panel in panels] for step in steps], axis=0)
            moving = np.array(corners)[changes * _STILLER >= changes.max()] + (x, y)
            crops = [f"crop = {[left, top, left + width, top + height]}" for left, top in moving.tolist()]
            finding = f"{path} fills only a part of the frame, which has panels. To score the generated one"
            if len(crops) > 1:
                return Misread.of("input_in_a_panel", f"{finding}, set {' or '.join(crops)}", None)
            return Misread.of("input_in_a_panel", finding, crops[0])
    finding = (
        f"The first frame does not match {path} (correlation {correlation:.2f}, {MIN_CORRELATION} needed). "
        "Check that the video belongs to this case. If the model gets no image, or redraws it this far"
    )
    return Misread.of("unverified_correspondence", finding, 'starts_from = "text"')

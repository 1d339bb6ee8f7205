"""Draws stored evidence over its video."""

from collections.abc import Iterator

import cv2
import numpy as np

from metric_impl.evidence import Evidence
from metric_impl.inputs.video import Video
from metric_impl.passes.motion.pictures import MaskSequence
from worldatlas_assets.presentation.previews import Frame, fit, squared

LONG_SIDE = 480
STILL_LONG_SIDE = 960
MASK_COLOUR = (255, 64, 160)
OUTLINE_COLOUR = (255, 255, 255)
TRACKED_COLOUR = (70, 200, 255)
RECONSTRUCTED_COLOUR = (255, 160, 40)
# One RGB colour for each stored byte of speed.
SPEED_COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_TURBO).reshape(-1, 3)[:, ::-1]
SUBPIXEL_BITS = 4


def flow_frames(flow: Evidence) -> Iterator[Frame]:
    for speeds in flow.arrays["speeds"]:
        yield np.asarray(SPEED_COLOURS[fit(speeds, LONG_SIDE, enlarge=True)], np.uint8)


def mask_frames(masks: Evidence, video: Video) -> Iterator[Frame]:
    sequence = MaskSequence.from_arrays(masks.arrays)
    for index, source in zip(range(len(sequence)), video.frames(), strict=False):
        frame = fit(source, LONG_SIDE, enlarge=True)
        mask = cv2.resize(sequence[index].view(np.uint8), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        frame[mask > 0] = 0.6 * frame[mask > 0] + 0.4 * np.array(MASK_COLOUR)
        outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(frame, outlines, -1, OUTLINE_COLOUR, 2, cv2.LINE_AA)
        yield frame


def track_picture(tracks: Evidence, video: Video) -> Frame:
    """Each target's visible path and its reconstruction, over the dimmed first frame."""
    picture = fit(video.first_frame(), STILL_LONG_SIDE, enlarge=True) // 2
    layers = (
        ("reconstructed", "predicted_visible", RECONSTRUCTED_COLOUR),
        ("tracks", "visible", TRACKED_COLOUR),
    )
    for points_name, visible_name, colour in layers:
        # A reconstruction may leave the picture by any distance.
        unit = np.clip(tracks.arrays[points_name].astype(np.float32), -1, 2)
        pixels = (unit * picture.shape[1::-1] * 2**SUBPIXEL_BITS).astype(np.int32)
        for path, visible in zip(pixels, tracks.arrays[visible_name], strict=True):
            steps = np.stack([path[:-1], path[1:]], axis=1)[visible[:-1] & visible[1:]]
            cv2.polylines(picture, list(steps), False, colour, 2, cv2.LINE_AA, SUBPIXEL_BITS)
            for start in path[visible][:1].tolist():
                cv2.circle(picture, start, 4 << SUBPIXEL_BITS, colour, -1, cv2.LINE_AA, SUBPIXEL_BITS)
    return squared(picture, video)

"""Draws stored evidence over its video."""

from bisect import bisect_right
from collections.abc import Callable, Iterator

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
        yield _masked(frame, mask)


def subject_frames(salience: Evidence, video: Video) -> Iterator[Frame]:
    def draw(picture: Frame, step: int) -> Frame:
        # A mask that flow has carried has pinholes.
        cover = cv2.morphologyEx(
            salience.arrays["subjects"][step] * np.uint8(255), cv2.MORPH_CLOSE, np.ones((3, 3))
        )
        return _masked(picture, (cv2.resize(cover, picture.shape[1::-1]) > 127).view(np.uint8))

    return _by_step(salience, video, draw)


def counted_frames(speed: Evidence, video: Video) -> Iterator[Frame]:
    """The speeds that count in colour, over the clip in grey."""

    def draw(picture: Frame, step: int) -> Frame:
        speeds = cv2.resize(speed.arrays["speeds"][step], picture.shape[1::-1])
        grey, cover = picture.mean(axis=2, keepdims=True), np.minimum(speeds / 30, 0.7)[..., None]
        return np.asarray((1 - cover) * 0.7 * grey + cover * SPEED_COLOURS[speeds], np.uint8)

    return _by_step(speed, video, draw)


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


def _by_step(fair: Evidence, video: Video, draw: Callable[[Frame, int], Frame]) -> Iterator[Frame]:
    """Each frame without its padding, drawn on for the step that it falls in."""
    left, top, right, bottom = fair.facts["picture"]
    for index, frame in enumerate(video.frames()):
        picture = np.ascontiguousarray(fit(frame[top:bottom, left:right], LONG_SIDE, enlarge=True))
        yield draw(picture, bisect_right(fair.facts["frames"], index) - 1)


def _masked(frame: Frame, mask: cv2.typing.MatLike) -> Frame:
    frame[mask > 0] = 0.6 * frame[mask > 0] + 0.4 * np.array(MASK_COLOUR)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(frame, outlines, -1, OUTLINE_COLOUR, 2, cv2.LINE_AA)
    return frame

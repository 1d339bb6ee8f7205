"""Chronometer's estimate for each window of a clip."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from metric_impl.errors import Failed
from metric_impl.evidence import Evidence
from metric_impl.inputs.read_ahead import read_ahead
from metric_impl.inputs.video import Video
from metric_impl.networks.interfaces import Frame, PhyFpsNetwork
from metric_impl.passes.phyfps.records import PhyFpsFacts, PhyFpsParameters

# Beyond this the frame rate itself is infinite in float32.
MAX_LOG_FPS = math.log(np.finfo(np.float32).max)


def measure_phyfps(
    video: Video, parameters: PhyFpsParameters, network: PhyFpsNetwork
) -> Evidence[PhyFpsFacts]:
    if video.frame_count < 2:
        raise Failed("too_few_frames", f"{video.path} has one frame, and PhyFPS needs at least two.")
    frames = read_ahead(analysis_frames(video, parameters), network.device)
    windows = sliding_windows(frames, parameters.clip_length, parameters.stride)
    log_fps = []
    for value in network.log_fps(windows):
        if not math.isfinite(value) or value > MAX_LOG_FPS:
            message = f"Chronometer gave no finite frame rate for {video.path}. Run `worldatlas selftest`."
            raise Failed("non_finite_phyfps", f"{message} If that passes, the checkpoint is at fault.")
        log_fps.append(value)
    return Evidence(
        {
            "window_log_fps": log_fps,
            "window_starts": [index * parameters.stride for index in range(len(log_fps))],
            "stretch_factor": (_analysis_length(video, parameters) - 1) / (video.frame_count - 1),
        }
    )


def analysis_frames(video: Video, parameters: PhyFpsParameters) -> Iterator[Frame]:
    """Every frame squashed to a square. A clip shorter than one window is slowed down to fill several."""
    size, length = (parameters.resolution,) * 2, _analysis_length(video, parameters)
    frames = (
        np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_LINEAR), np.uint8)
        for frame in video.frames()
    )
    return frames if length == video.frame_count else cross_fade(list(frames), length)


def cross_fade(frames: Sequence[Frame], length: int) -> Iterator[Frame]:
    for position in np.linspace(0, len(frames) - 1, length):
        before = math.floor(position)
        share = np.float32(position - before)
        blend = (1 - share) * frames[before] + share * frames[min(before + 1, len(frames) - 1)]
        yield np.rint(blend).astype(np.uint8)


def sliding_windows(frames: Iterable[Frame], length: int, stride: int) -> Iterator[Frame]:
    recent: deque[Frame] = deque(maxlen=length)
    for start, frame in enumerate(frames, 1 - length):
        recent.append(frame)
        if start >= 0 and start % stride == 0:
            yield np.stack(recent)


def _analysis_length(video: Video, parameters: PhyFpsParameters) -> int:
    if video.frame_count >= parameters.clip_length:
        return video.frame_count
    return parameters.clip_length + parameters.stride * (parameters.short_clip_windows - 1)

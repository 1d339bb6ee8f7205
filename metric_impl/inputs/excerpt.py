"""A video as its model's settings say to read it."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

from metric_impl.errors import Failed
from metric_impl.inputs.read_as import AS_WRITTEN, ReadAs
from metric_impl.inputs.video import Frame, Video


@dataclass(frozen=True, kw_only=True)
class Excerpt(Video):
    whole: Video
    read_as: ReadAs

    def _decode(self) -> Generator[Frame]:
        left, top, *_ = self.read_as.crop or (0, 0)
        with closing(self.whole.frames()) as frames:
            for frame in islice(frames, self.read_as.skip_frames, None):
                yield frame[top : top + self.height, left : left + self.width].copy()


def excerpt(video: Video, read_as: ReadAs) -> Video:
    if not str(read_as):
        return video
    left, top, right, bottom = read_as.crop or (0, 0, video.width, video.height)
    if right > video.width or bottom > video.height:
        message = (
            f"The crop {[left, top, right, bottom]} reaches outside the {video.width}×{video.height} frame."
        )
        raise Failed("crop_outside_frame", message)
    if (count := video.frame_count - read_as.skip_frames) < 1:
        raise Failed("too_few_frames", f"skip_frames leaves none of the video's {video.frame_count} frames.")
    times = () if read_as.true_fps else video.uneven_times[read_as.skip_frames :]
    part = replace(video, width=right - left, height=bottom - top, frame_count=count, held=None)
    part = replace(part, fps=read_as.true_fps or video.fps, uneven_times=tuple(t - times[0] for t in times))
    return Excerpt(**vars(part), whole=video, read_as=read_as)


def settings_of(video: Video) -> ReadAs:
    return video.read_as if isinstance(video, Excerpt) else AS_WRITTEN


def continues(video: Video) -> bool:
    return settings_of(video).starts_from == "input_end"

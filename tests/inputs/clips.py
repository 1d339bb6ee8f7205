"""Real video files in many forms. Frame n of each is grey level 20 + 10 n, but for a noisy right half."""

from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image


def numbered_frames(count=12, size=(64, 48)):
    width, height = size
    frames = np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)
    frames[:, :, : width // 2] = (20 + 10 * np.arange(count))[:, None, None, None]
    return frames


def numbers(video):
    return [round((frame[:, : video.width // 4].mean() - 20) / 10) for frame in video.frames()]


class Pipe:
    """A destination that cannot seek, so the muxer never goes back to fill in lengths."""

    def __init__(self, file):
        self.write = file.write


def write_clip(
    path,
    frames=None,
    codec="libx264",
    pixels="yuv420p",
    muxer=None,
    fps=10,
    times=None,
    options=None,
    codec_options=None,
    audio_seconds=0,
    rotation=0,
    piped=False,
    skipped_packets=0,
    last_ticks=None,
):
    frames = numbered_frames() if frames is None else frames
    muxer = muxer or {".mkv": "matroska"}.get(path.suffix, path.suffix[1:])
    with (
        path.open("wb") as file,
        av.open(Pipe(file) if piped else file, "w", muxer, container_options=options) as container,
    ):
        stream = container.add_stream(codec, Fraction(fps), codec_options)
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = pixels
        if rotation:
            stream.set_display_rotation(rotation)
        if audio_seconds:
            audio = container.add_stream("aac", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * audio_seconds), "f4"), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
        packets = []
        for pixels, time in zip(frames, times or range(len(frames)), strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = time
            packets += stream.encode(frame)
        packets += stream.encode()
        if last_ticks:
            packets[-1].duration = last_ticks
        container.mux(packets[skipped_packets:])
    return path


def write_animation(path, frames, delays, **options):
    """As Pillow writes it, equal frames merged. Delays are in milliseconds."""
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, duration=delays, lossless=True, **options)
    return path


def pan(count=8, speed=2, seed=0):
    """Smooth texture that moves left by `speed` pixels a frame."""
    noise = np.random.default_rng(seed).integers(0, 256, (16, 80, 3), dtype=np.uint8)
    wide = cv2.resize(noise, (480, 96), interpolation=cv2.INTER_CUBIC)
    return [np.ascontiguousarray(wide[:, t * speed : t * speed + 128]) for t in range(count)]

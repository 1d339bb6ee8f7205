"""Clips whose brightness tells the half second in which a frame is meant to be shown."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image
from playwright.sync_api import expect

# Crowded at first, so that a clip played at its mean rate shows the wrong frame from the second one on.
UNEVEN = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 1, 1.5, 2, 2.5, 2.9)
EVEN = tuple(quarter / 4 for quarter in range(12))
HALF_SECOND_SHOWN = """(video) => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d');
    canvas.drawImage(video, 0, 0, 1, 1);
    return Math.round((canvas.getImageData(0, 0, 1, 1).data[1] - 30) / 40);
}"""


def assert_in_step(page, player):
    """Moves the player's slider, and looks at the frame that each video then shows."""
    for seconds in (0.3, 0.8, 1.3, 2.7):
        player.get_by_label("Time").fill(str(seconds))
        expect(player.locator("output")).to_contain_text(f"{seconds} /")
        for video in player.locator("video").all():
            shows = f"([video, half]) => !video.seeking && ({HALF_SECOND_SHOWN})(video) === half"
            page.wait_for_function(shows, arg=[video.element_handle(), int(2 * seconds)])


def picture(seconds):
    return np.full((48, 64, 3), 30 + 40 * int(2 * seconds), np.uint8)


def encode(path, codec, times, start=0, pixel_aspect=None):
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, 4)
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 64, 48, "yuv420p"
        stream.cctx.time_base = tick = Fraction(1, 1000)
        if pixel_aspect:
            stream.cctx.sample_aspect_ratio = pixel_aspect
        for seconds in times:
            frame = av.VideoFrame.from_ndarray(picture(seconds), "rgb24")
            frame.pts, frame.time_base = round((start + seconds) / tick), tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def write_all(folder):
    """Each file's name, with the frame rate that scoring would have recorded."""
    (folder / "frames").mkdir(parents=True)
    for index, seconds in enumerate(EVEN):
        Image.fromarray(picture(seconds)).save(folder / "frames" / f"{index}.png")
    # Pillow merges equal frames, so each differs in one pixel.
    first, *rest = (Image.fromarray(picture(seconds)) for seconds in UNEVEN)
    for index, image in enumerate(rest):
        image.putpixel((index, 0), (0, 0, 0))
    durations = np.diff([*UNEVEN, 3]).round(1) * 1000
    first.save(folder / "uneven.gif", save_all=True, append_images=rest, duration=durations.tolist())
    encode(folder / "uneven.webm", "libvpx-vp9", UNEVEN)
    encode(folder / "uneven.mov", "libx264", UNEVEN)
    encode(folder / "late.mp4", "libx264", EVEN, start=1.5)
    encode(folder / "wide.mkv", "libx264", EVEN, pixel_aspect=Fraction(2))
    return dict.fromkeys(["uneven.gif", "uneven.webm", "uneven.mov", "late.mp4", "wide.mkv", "frames"], 4.0)


def tagged(source, target, comment):
    with av.open(source) as old, av.open(target, "w") as new:
        new.metadata["comment"] = comment
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)

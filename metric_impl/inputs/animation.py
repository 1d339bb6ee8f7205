"""Reads the delays of an animated GIF, WebP or PNG from its headers, with no decoder."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from metric_impl.errors import Failed
from metric_impl.inputs.limits import MAX_FRAMES
from metric_impl.inputs.timeline import Timeline, timeline_of

_GIF = re.compile(rb"GIF8[79]a")
_WEBP = re.compile(rb"RIFF....WEBPVP8X", re.DOTALL)
_WEBP_ANIMATION_FLAG = 2
_PNG = b"\x89PNG\r\n\x1a\n"


def is_animated(path: Path | str) -> bool:
    """Whether a file is an animated WebP or PNG, or a GIF of any length. False if it cannot be read."""
    if not os.path.isfile(path):  # noqa: PTH113 (strings are quicker in bulk)
        return False
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return _format(file) is not None
    except OSError:
        return False


def read_delays(file: BinaryIO) -> tuple[list[float], int] | None:
    """Each picture's delay and the format's tick, in milliseconds. EOFError if the file is not whole."""
    if (found := _format(file)) is None:
        return None
    delays, tick = found
    return list(islice(delays(file), MAX_FRAMES + 1)), tick


def read_timeline(file: BinaryIO, path: Path) -> Timeline | None:
    """None if the file is no animated image."""
    try:
        found = read_delays(file)
    except EOFError:
        raise truncated(path) from None
    return timeline_of(*found) if found else None


def truncated(path: Path) -> Failed:
    message = f"{path} is cut short, has lost a part, or was never finished. Write or copy it again."
    return Failed("truncated_video", message)


def _format(file: BinaryIO) -> tuple[Callable[[BinaryIO], Iterator[float]], int] | None:
    file.seek(0)
    head = file.read(21).ljust(21, b"\0")
    if _GIF.match(head):
        return _gif_delays, 10
    if _WEBP.match(head) and head[20] & _WEBP_ANIMATION_FLAG:
        return _webp_delays, 1
    if (
        head.startswith(_PNG)
        and next((k for k, _ in _png_chunks(file) if k in (b"acTL", b"IDAT")), 0) == b"acTL"
    ):
        return _png_delays, 1
    return None


def _gif_delays(file: BinaryIO) -> Iterator[float]:
    def skip_palette(flags: bytes) -> None:
        if flags and flags[0] & 0x80:
            file.read(6 << (flags[0] & 7))

    file.seek(10)
    skip_palette(file.read(3))
    delay = 0
    while (kind := file.read(1)) in (b"!", b","):
        if kind == b",":
            skip_palette(file.read(9)[8:])
            yield delay
            delay = 0
        label = file.read(1)  # Or an image's code size.
        while length := int.from_bytes(file.read(1)):
            block = file.read(length)
            if kind + label == b"!\xf9":
                delay = 10 * int.from_bytes(block[1:3], "little")
    if kind != b";":
        raise EOFError


def _webp_delays(file: BinaryIO) -> Iterator[float]:
    file.seek(4)
    position, end = 12, 8 + int.from_bytes(file.read(4), "little")
    if end > file.seek(0, os.SEEK_END):
        raise EOFError
    while position < end:
        file.seek(position)
        chunk = file.read(24)
        if not re.match(rb"[A-Z][\w ]{3}", chunk):
            raise EOFError
        if chunk.startswith(b"ANMF"):
            yield int.from_bytes(chunk[20:23], "little")
        length = int.from_bytes(chunk[4:8], "little")
        position += 8 + length + length % 2


def _png_delays(file: BinaryIO) -> Iterator[float]:
    owed = 0
    for kind, content in _png_chunks(file):
        if kind == b"acTL":
            owed = int.from_bytes(content[:4])
        elif kind == b"fcTL":
            owed -= 1
            yield 1000 * int.from_bytes(content[20:22]) / (int.from_bytes(content[22:24]) or 100)
        elif kind == b"IEND" and owed == 0:
            return
    raise EOFError


def _png_chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's type and first bytes."""
    position = len(_PNG)
    while file.seek(position) and (chunk := file.read(32))[4:8].isalpha():
        yield chunk[4:8], chunk[8:]
        position += 12 + int.from_bytes(chunk[:4])

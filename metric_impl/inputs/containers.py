"""Recognises a container by its first bytes, and checks that the file holds all that it announces.

Decoders stop quietly where a file was cut, and the frame counts and durations in headers are too
often wrong to tell. The byte lengths of a container's own chunks are exact.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

_TRANSPORT_PACKET = 188
_TRANSPORT_PADDING = 0x1FFF
_AVI_CHUNK = re.compile(rb"[\w ]{4}")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_MATROSKA_CLUSTER = bytes.fromhex("1f43b675")


@dataclass(frozen=True)
class Container:
    demuxer: str
    signature: bytes
    holds_all: Callable[[BinaryIO, int], bool]

    def is_complete(self, file: BinaryIO) -> bool:
        return self.holds_all(file, file.seek(0, os.SEEK_END))


def identify(file: BinaryIO) -> Container | None:
    head = _read(file, 0, 512)
    return next((each for each in _CONTAINERS if re.match(each.signature, head, re.DOTALL)), None)


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def _mp4_holds_all(file: BinaryIO, size: int) -> bool:
    position, seen = 0, []
    while position + 8 <= size:
        header = _read(file, position, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        length = {0: size - position, 1: int.from_bytes(header[8:])}.get(length, length)
        if kind in (b"moov", b"moof", b"mdat"):
            if position + length > size:
                return False
            seen.append(kind)
        elif length < 8 or position + length > size or not any(kind):
            # Not a box. Some tools append notes of their own, but among fragments it hides all that follow.
            if b"moof" in seen and not header.decode("latin-1").isprintable():
                return False
            break
        position += max(length, 8)
    return b"moov" in seen and b"mdat" in seen and seen[-1] != b"moof"


def _matroska_holds_all(file: BinaryIO, size: int) -> bool:
    position = 0
    while position < size:
        header = _read(file, position, 18).ljust(18, b"\0")
        name_end = 9 - header[0].bit_length()
        width = 9 - header[name_end].bit_length()
        if name_end > 4 or width > 8:
            return False
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(header[name_end : name_end + width]) & unknown
        position += name_end + width
        # A file written to a pipe leaves lengths unknown; the elements inside still have theirs.
        if length == unknown:
            continue
        if position + length > size:
            return False
        if header.startswith(_MATROSKA_SEGMENT):
            size = position + length
        elif not header.startswith(_MATROSKA_CLUSTER):
            position += length
    return position == size


def _avi_holds_all(file: BinaryIO, size: int) -> bool:
    position, part_end = 0, 0
    while position < size:
        header = _read(file, position, 12)
        kind, length = header[:4], int.from_bytes(header[4:8], "little")
        if position >= part_end and kind != b"RIFF":
            break
        piped = kind in (b"RIFF", b"LIST") and length in (0, 0xFFFFFFFF)
        end = size if piped else position + 8 + length
        # The demuxer would skip to the next chunk that it knows, and say nothing of the frames between.
        if end > size or not _AVI_CHUNK.match(kind):
            return False
        if kind == b"RIFF":
            part_end = end
        entered = piped or kind == b"RIFF" or (kind == b"LIST" and header[8:] in (b"movi", b"rec "))
        position = position + 12 if entered else end + length % 2
    return True


def _transport_stream_holds_all(file: BinaryIO, size: int) -> bool:
    """Each stream counts its packets modulo 16. The demuxer overlooks a gap that falls between two frames."""
    counters: dict[int, int] = {}
    file.seek(0)
    while packet := file.read(_TRANSPORT_PACKET):
        if len(packet) < _TRANSPORT_PACKET or packet[0] != 0x47:
            return False
        stream, counter = int.from_bytes(packet[1:3]) & _TRANSPORT_PADDING, packet[3] & 15
        has_payload, restarts = packet[3] & 0x10, packet[3] & 0x20 and packet[4] and packet[5] & 0x80
        if has_payload and stream != _TRANSPORT_PADDING:
            if not restarts and (counter - counters.get(stream, counter)) % 16 > 1:
                return False
            counters[stream] = counter
    return True


_CONTAINERS = (
    Container("mov", rb"....(ftyp|moov|mdat|wide|free|skip)", _mp4_holds_all),
    Container("matroska", rb"\x1a\x45\xdf\xa3", _matroska_holds_all),
    Container("avi", rb"RIFF....AVI ", _avi_holds_all),
    Container("mpegts", rb"(\x47.{187}){2}\x47", _transport_stream_holds_all),
)

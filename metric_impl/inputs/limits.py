"""The largest inputs accepted. Each is checked from headers, before any pixel is decoded."""

from pathlib import Path

from metric_impl.errors import Failed

MAX_FRAME_SIDE = 8192
MAX_FRAMES = 20_000
MAX_IMAGE_PIXELS = 80_000_000
MAX_INSTANCES = 128
MAX_META_BYTES = 16 * 2**20


def check_limit(value: int, limit: int, subject: str, unit: str, remedy: str) -> None:
    if value > limit:
        raise Failed("limit_exceeded", f"{subject} has more than {limit:,} {unit}, the limit. {remedy}")


def check_frame_size(path: Path, width: int, height: int) -> None:
    check_limit(max(width, height), MAX_FRAME_SIDE, str(path), "pixels on a side", "Scale it down.")


def check_length(path: Path, frame_count: int) -> None:
    check_limit(frame_count, MAX_FRAMES, str(path), "frames", "Cut it into shorter clips.")

"""The largest inputs accepted. Each is checked from headers, before any pixel is decoded."""

from metric_impl.errors import Failed

MAX_FRAME_SIDE = 8192
MAX_FRAMES = 20_000
MAX_IMAGE_PIXELS = 80_000_000
MAX_INSTANCES = 128
MAX_META_BYTES = 16 * 2**20


def check_limit(value: int, limit: int, subject: str, unit: str, remedy: str) -> None:
    if value > limit:
        raise Failed("limit_exceeded", f"{subject} has more than {limit:,} {unit}, the limit. {remedy}")

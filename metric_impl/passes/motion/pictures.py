"""Compact forms of flow speeds and masks, for storage and for the app's pictures."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

MAX_SPEED = 64.0
"""In pixels per frame. Pictures show anything faster as this."""
LONG_SIDE = 64


def speeds_to_bytes(speeds: NDArray[np.float32]) -> NDArray[np.uint8]:
    """A square-root scale keeps slow motion distinct from none."""
    return np.asarray(np.rint(255 * np.sqrt(np.clip(speeds / MAX_SPEED, 0, 1))), np.uint8)


def speeds_from_bytes(array: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.asarray(MAX_SPEED * (array / 255) ** 2, np.float32)


def picture_shape(height: int, width: int) -> tuple[int, int]:
    scale = LONG_SIDE / max(height, width)
    return max(1, round(height * scale)), max(1, round(width * scale))


@dataclass
class MaskSequence:
    """One mask a frame, each compressed alone so that any can be read without the others."""

    height: int
    width: int
    _compressed: list[bytes] = field(default_factory=list)

    def append(self, mask: NDArray[np.bool_]) -> None:
        self._compressed.append(zlib.compress(np.packbits(mask).tobytes()))

    def __len__(self) -> int:
        return len(self._compressed)

    def __getitem__(self, frame: int) -> NDArray[np.bool_]:
        packed = np.frombuffer(zlib.decompress(self._compressed[frame]), np.uint8)
        bits = np.unpackbits(packed, count=self.height * self.width)
        return bits.view(np.bool_).reshape(self.height, self.width)

    def __iter__(self) -> Iterator[NDArray[np.bool_]]:
        return (self[frame] for frame in range(len(self)))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "mask_shape": np.array([self.height, self.width], np.int64),
            "mask_offsets": np.cumsum([0, *map(len, self._compressed)], dtype=np.int64),
            "mask_bytes": np.frombuffer(b"".join(self._compressed), np.uint8),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        height, width = arrays["mask_shape"].tolist()
        pieces = np.split(arrays["mask_bytes"], arrays["mask_offsets"])[1:-1]
        return cls(height, width, [piece.tobytes() for piece in pieces])

"""Reads still images: inputs, frames and masks."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from metric_impl.errors import Failed
from metric_impl.inputs.limits import MAX_IMAGE_PIXELS, check_limit
from metric_impl.inputs.reading import reading, rule_out_memory

# Pillow's other formats include some that start external programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "AVIF")
_SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP|BM|II\*\0|MM\0\*|....ftypavif", re.DOTALL)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_OPPOSITE_ORIENTATIONS = {6: 8, 8: 6}


def is_image(path: Path, reason: str) -> bool:
    """Judged by content. A GIF counts as a video."""
    with reading(path, reason) as file:
        return _SIGNATURE.match(file.read(12)) is not None


@contextmanager
def open_image(path: Path, reason: str) -> Iterator[Image.Image]:
    """The image with its header read. A decoding error within the block is `Failed(reason)`."""
    with reading(path, reason) as file:
        pixels = 0
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(file, formats=_FORMATS)
            _check_pixels(path, pixels := image.width * image.height)
            yield image
        except Image.DecompressionBombError:
            _check_pixels(path, MAX_IMAGE_PIXELS + 1)
        except UnidentifiedImageError as error:
            raise Failed(reason, f"{path} is not a readable image. Save it as PNG or JPEG.") from error
        except (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            rule_out_memory(pixels)
            raise Failed(reason, f"{path} is damaged ({error}). Write or copy it again.") from error


def exif_orientation(image: Image.Image) -> int:
    """1 if the image is stored upright, else 2 to 8."""
    # Pillow turns a TIFF upright by itself.
    tag = None if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation)
    return int(tag) if tag in _TURNS else 1


def turn_upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def turn_as_stored(image: Image.Image, orientation: int) -> Image.Image:
    return turn_upright(image, _OPPOSITE_ORIENTATIONS.get(orientation, orientation))


def to_rgb(image: Image.Image) -> Image.Image:
    """Drops alpha, and scales 16-bit grey, which Pillow would clip to white."""
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return (image.convert("RGBA") if image.mode == "P" else image).convert("RGB")


def read_rgb(path: Path, reason: str = "unreadable_image") -> NDArray[np.uint8]:
    """The image as a viewer shows it: upright, (H, W, 3)."""
    with open_image(path, reason) as image:
        return np.array(turn_upright(to_rgb(image), exif_orientation(image)))


def read_pictures(path: Path, count: int, reason: str) -> Iterator[NDArray[np.uint8]]:
    """The first pictures of an animated image, each composed over those before it."""
    with open_image(path, reason) as image:
        # A PNG may open with a poster for programs that cannot animate.
        first, orientation = int(image.info.get("default_image", False)), exif_orientation(image)
        for index in range(first, first + count):
            image.seek(index)
            picture: Image.Image = image
            if image.format == "GIF" and image.has_transparency_data:
                # A GIF has no colour under what is transparent. FFmpeg, too, shows white.
                picture = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            yield np.array(turn_upright(to_rgb(picture), orientation))


def read_mask(path: Path) -> Image.Image:
    """One instance, upright, as a one-bit image."""
    with open_image(path, "unreadable_mask") as image:
        return turn_upright(Image.fromarray(_foreground(image)), exif_orientation(image))


def _foreground(image: Image.Image) -> NDArray[np.bool_]:
    if image.format in ("JPEG", "MPO"):
        # Compression rings around every edge, so "above zero" would add a halo.
        grey = np.asarray(image.convert("L"))
        return np.asarray(grey > grey.max() // 2)
    if image.mode.startswith("I") or (image.mode in ("1", "L") and not image.has_transparency_data):
        return np.asarray(image) > 0
    red, green, blue, alpha = (np.asarray(band) > 0 for band in image.convert("RGBA").split())
    lit = (red | green | blue) & alpha
    if not lit.any() and not alpha.all():
        return alpha  # A black shape on a transparent ground.
    if image.mode == "P" and lit.all() and (labels := np.asarray(image) > 0).any():
        return labels  # A label map whose palette has no black.
    return lit


def _check_pixels(path: Path, pixels: int) -> None:
    check_limit(pixels, MAX_IMAGE_PIXELS, str(path), "pixels", "Scale it down.")

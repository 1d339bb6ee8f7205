"""How a generator turned the input image into its frame: every declared form, as one explicit type."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from metric_impl.errors import Failed
from metric_impl.inputs.limits import MAX_IMAGE_PIXELS, check_limit
from metric_impl.inputs.mask_source import PER_MODEL_TYPES, GeometryRecord

Size = tuple[int, int]
Box = tuple[int, int, int, int]
Region = tuple[float, float, float, float]

_RECORDED_TYPES = ("ffmpeg_runtime_crop", "ffmpeg_yuv420p_scale_crop", "explicit")
_SOURCE_CROP_TYPES = ("source_crop_resize", "source_crop_th_tw_resize")
_OFFSET_ROUNDING: dict[str, Callable[[float], int]] = {
    "resize_center_crop": round,
    "resize_center_crop_ceil": round,
    "letterbox": math.ceil,  # The odd pixel of padding goes after the picture.
}
_EVIDENCE_ALIASES = {"resize": "resized_size", "crop": "crop_box"}


@dataclass(frozen=True)
class Geometry:
    """Take `source_box` of the source, stretch it to `resize`, and keep `crop`, padding what lies outside."""

    type: str
    source_size: Size
    source_box: Region
    resize: Size
    crop: Box

    @property
    def output_size(self) -> Size:
        left, top, right, bottom = self.crop
        return right - left, bottom - top

    def apply(self, mask: Image.Image, frame_size: Size) -> Image.Image:
        nearest = Image.Resampling.NEAREST
        if self.type == "pil_fit":  # The only box with fractional edges.
            resized = mask.resize(self.resize, nearest, self.source_box)
        else:
            resized = mask.crop(self.source_box).resize(self.resize, nearest)
        return resized.crop(self.crop).resize(frame_size, nearest)

    def placement(self) -> Region:
        """Where the whole source lies, in units of the frame's width and height."""

        def edge(axis: int, position: float) -> float:
            start, end = self.source_box[axis], self.source_box[axis + 2]
            resized = (position - start) / (end - start) * self.resize[axis]
            return (resized - self.crop[axis]) / self.output_size[axis]

        return edge(0, 0), edge(1, 0), edge(0, self.source_size[0]), edge(1, self.source_size[1])

    def to_json(self) -> GeometryRecord:
        return GeometryRecord(
            type=self.type,
            source_size=[*self.source_size],
            source_box=[*self.source_box],
            resize=[*self.resize],
            crop=[*self.crop],
            output_size=[*self.output_size],
        )


def size_of(pixels: NDArray[np.uint8]) -> Size:
    return pixels.shape[1], pixels.shape[0]


def placed_geometry(placement: Region, source: Size, output: Size) -> Geometry:
    """The inverse of `Geometry.placement`, to the nearest pixel of the frame."""
    left, top, right, bottom = (round(edge * side) for edge, side in zip(placement, output * 2, strict=True))
    resize = (max(right - left, 1), max(bottom - top, 1))
    return Geometry("explicit", source, (0, 0, *source), resize, _box((-left, -top), output))


def named_geometry(kind: str, source: Size, output: Size) -> Geometry:
    """One of `PER_MODEL_TYPES`. Python's `round` goes half to even, as upstream's does."""
    if kind == "pil_fit" or kind in _SOURCE_CROP_TYPES:
        return Geometry(kind, source, _source_crop(kind, source, output), output, (0, 0, *output))
    kept = source
    if kind == "even_trim_ceil_floor":
        kept = (max(source[0] // 2 * 2, 1), max(source[1] // 2 * 2, 1))
    resize = _resized(kind, kept, output)
    halve = _OFFSET_ROUNDING.get(kind, math.floor)
    corner = (halve((resize[0] - output[0]) / 2), halve((resize[1] - output[1]) / 2))
    return Geometry(kind, source, (0, 0, *kept), resize, _box(corner, output))


def parse_geometry(declared: Mapping[str, object], source: Size, frame: Size) -> Geometry:
    """Checks every value of a `DeclaredGeometry`."""
    kind = declared.get("type")
    if not isinstance(kind, str) or kind not in (*PER_MODEL_TYPES, *_RECORDED_TYPES):
        raise _invalid(f"its type {kind!r} is none of {', '.join((*PER_MODEL_TYPES, *_RECORDED_TYPES))}")
    if declared.get("exif_orientation") not in (None, 1):
        raise _invalid("exif_orientation must be absent or 1")
    if "source_size" in declared:
        if not declared.get("evidence") or "output_size" not in declared:
            raise _invalid("with source_size it needs output_size and a non-empty evidence")
        if _size(declared["source_size"], "source_size") != source:
            raise _invalid(f"source_size is {declared['source_size']}, and the input image is {list(source)}")
    output = _size(declared.get("output_size", frame), "output_size")
    if kind in _RECORDED_TYPES:
        geometry = _recorded_geometry(kind, declared, source, output)
    else:
        geometry = named_geometry(kind, source, output)
        _check_recorded(geometry, declared)
    _check_pixels(geometry.resize, "resize")
    return geometry


def _resized(kind: str, source: Size, output: Size) -> Size:
    (width, height), (w, h) = source, output
    scale = (min if kind == "letterbox" else max)(w / width, h / height)
    match kind:
        case "resize":
            return output
        case "resize_center_crop" | "resize_center_crop_floor" | "letterbox":
            return max(round(width * scale), 1), max(round(height * scale), 1)
        case "resize_center_crop_trunc_floor":
            return (width * h // height, h) if width / height > w / h else (w, height * w // width)
        case _:
            return max(math.ceil(width * scale), w), max(math.ceil(height * scale), h)


def _source_crop(kind: str, source: Size, output: Size) -> Region:
    (width, height), (w, h) = source, output
    if kind == "pil_fit":
        fit = (w / h * height, height) if width / height >= w / h else (width, width / (w / h))
        x, y = source if width / height == w / h else fit
        left, top = (width - x) * 0.5, (height - y) * 0.5
        return left, top, left + x, top + y
    if kind == "source_crop_resize":
        c, d = (width, width * h // w) if height / width > h / w else (height * w // h, height)
        box = round((width - c) / 2), round((height - d) / 2), round((width + c) / 2), round((height + d) / 2)
    else:
        if min(round(w / 32), round(h / 32)) == 0:
            raise _invalid(f"{kind} needs an output of more than 16 pixels on each side")
        ratio = round(h / 32) / round(w / 32)
        c, d = (width, int(width * ratio)) if height / width > ratio else (int(height / ratio), height)
        box = _box((round((width - c) / 2), round((height - d) / 2)), (c, d))
    if box[0] == box[2] or box[1] == box[3]:
        raise _invalid(f"{kind} leaves nothing of a {width}×{height} image")
    return box


def _recorded_geometry(kind: str, declared: Mapping[str, object], source: Size, output: Size) -> Geometry:
    resize = _size(_recorded(declared, "resize"), "resize")
    left, top, right, bottom = _integers(_recorded(declared, "crop"), "crop", 4)
    geometry = Geometry(kind, source, (0, 0, *source), resize, (left, top, right, bottom))
    if kind == "explicit" and "output_size" not in declared:
        output = _size(geometry.output_size, "the size of crop")
    if geometry.output_size != output:
        raise _invalid(f"crop {list(geometry.crop)} does not have the output's size, {list(output)}")
    inside = min(left, top, resize[0] - right, resize[1] - bottom) >= 0
    overlapping = min(right, bottom, resize[0] - left, resize[1] - top) > 0
    if not (overlapping if kind == "explicit" else inside):
        raise _invalid(f"crop {list(geometry.crop)} lies outside resize {list(resize)}")
    return geometry


def _check_recorded(geometry: Geometry, declared: Mapping[str, object]) -> None:
    expected: dict[str, tuple[float, ...]] = {}
    if geometry.type in _SOURCE_CROP_TYPES:
        expected = {"resize": geometry.resize, "crop": geometry.source_box}
    elif geometry.type == "even_trim_ceil_floor":
        expected = {"resize": geometry.resize, "crop": geometry.crop}
        expected |= {"even_trim_size": geometry.source_box[2:], "even_trim_box": geometry.source_box}
    for name, value in expected.items():
        recorded = _recorded(declared, name)
        if recorded is not None and _integers(recorded, name, len(value)) != value:
            raise _invalid(f"it records {name} {recorded}, and {geometry.type} gives {list(value)}")


def _recorded(declared: Mapping[str, object], name: str) -> object:
    evidence = declared.get("evidence")
    places = [(declared, name), (declared.get("layout"), name), (evidence, name)]
    places.append((evidence, _EVIDENCE_ALIASES.get(name, name)))
    found = (place.get(key) for place, key in places if isinstance(place, Mapping))
    return next((value for value in found if value is not None), None)


def _integers(value: object, name: str, count: int) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or len(value) != count or not all(map(_is_whole, value)):
        raise _invalid(f"{name} must be a list of {count} whole numbers, not {value!r}")
    return tuple(map(int, value))


def _is_whole(value: object) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


def _size(value: object, name: str) -> Size:
    width, height = _integers(value, name, 2)
    if min(width, height) < 1:
        raise _invalid(f"{name} must be positive, not {value!r}")
    _check_pixels((width, height), name)
    return width, height


def _check_pixels(size: Size, name: str) -> None:
    check_limit(math.prod(size), MAX_IMAGE_PIXELS, f"The geometry's {name}", "pixels", "Correct it.")


def _box(corner: Size, size: Size) -> Box:
    return *corner, corner[0] + size[0], corner[1] + size[1]


def _invalid(cause: str) -> Failed:
    message = f"The declared geometry is wrong: {cause}. Correct it, or remove it to have it estimated."
    return Failed("invalid_geometry", message)

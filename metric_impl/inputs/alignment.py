"""Decides which geometry ties an input image to a video's first frame, and whether any does."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.geometry import Geometry, Region, Size, named_geometry, placed_geometry
from metric_impl.inputs.mask_source import MatchRecord
from metric_impl.inputs.registration import COARSE, FINE, MEDIUM, Registration

MIN_CORRELATION = 0.5
# From here up, the frame is a copy of the image and not a redrawing, and so tells its geometry exactly.
FAITHFUL_CORRELATION = 0.85
# Pixels of the frame within which two geometries count as one.
SAME_PLACE = 1.5

_USUAL_TYPES = ("resize", "resize_center_crop", "letterbox")
# A free fit always explains a little more. It must leave at most this share of what a usual type leaves.
_MAX_RESIDUAL_SHARE = 0.7
# A search can lay any outline on any other, so a rough fit must also rest on enough of the picture.
_MIN_SIGNIFICANCE = 0.25
# Even a close fit on a mere scrap of an edge could lie anywhere along it.
_MIN_SPREAD = 0.025


@dataclass(frozen=True)
class Match:
    """A geometry, and how well the image's texture agrees with the frame's under it."""

    geometry: Geometry
    correlation: float
    detail_correlation: float

    @property
    def verified(self) -> bool:
        return self.correlation >= MIN_CORRELATION

    @property
    def faithful(self) -> bool:
        return self.detail_correlation >= FAITHFUL_CORRELATION

    def evidence(self) -> MatchRecord:
        return {
            "method": "texture_correlation",
            "correlation": round(self.correlation, 4),
            "minimum_correlation": MIN_CORRELATION,
            "detail_correlation": round(self.detail_correlation, 4),
        }


def check_geometry(image: NDArray[np.uint8], frame: NDArray[np.uint8], geometry: Geometry) -> Match:
    return _match(Registration(image, frame), geometry)


def estimate_view(views: dict[str, NDArray[np.uint8]], frame: NDArray[np.uint8]) -> tuple[str, Match]:
    """The view of an image that the frame shows best."""
    matches = ((name, estimate_geometry(view, frame)) for name, view in views.items())
    return max(matches, key=lambda named: named[1].correlation)


def usual_match(registration: Registration) -> Match:
    # Where the types coincide, the first names them.
    geometries = (named_geometry(kind, *registration.sizes) for kind in reversed(_USUAL_TYPES))
    matches = (_match(registration, each) for each in {g.placement(): g for g in geometries}.values())
    return max(matches, key=lambda match: match.correlation + match.detail_correlation)


def estimate_geometry(image: NDArray[np.uint8], frame: NDArray[np.uint8]) -> Match:
    """The best of the usual types, or a free fit where that is clearly better. It may be unverified."""
    registration = Registration(image, frame)
    usual, sizes = usual_match(registration), registration.sizes
    start = usual.geometry.placement()
    if not usual.faithful:
        start = _coarse_fit(registration, start)
        if registration.correlation(start, COARSE) < MIN_CORRELATION:
            return usual
    placement = registration.refine(registration.refine(start, MEDIUM, steps=3), FINE, steps=3)
    geometry = placed_geometry(placement, *sizes)
    if displacement(geometry, usual.geometry, sizes[1]) <= SAME_PLACE and usual.verified:
        return usual
    fitted, spread = _match(registration, geometry), registration.spread(placement)
    if fitted.faithful:
        convincing = spread >= _MIN_SPREAD and fitted.detail_correlation > usual.detail_correlation
    else:
        significance = fitted.correlation * math.sqrt(spread)
        closer = 1 - fitted.detail_correlation < _MAX_RESIDUAL_SHARE * (1 - usual.detail_correlation)
        convincing = significance >= _MIN_SIGNIFICANCE and (closer or not usual.verified)
    return fitted if fitted.verified and convincing else usual


def displacement(one: Geometry, other: Geometry, frame: Size) -> float:
    """The farthest, in pixels along an axis, that `other` moves a point which `one` puts in the frame."""
    (start, end), (other_start, other_end) = (np.reshape(each.placement(), (2, 2)) for each in (one, other))
    corners = np.clip([start, end], 0, 1)
    moved = other_start + (corners - start) / (end - start) * (other_end - other_start)
    return float(np.abs((moved - corners) * frame).max())


def _coarse_fit(registration: Registration, usual: Region) -> Region:
    unpadded = registration.unpadded()
    starts = [usual, unpadded, *map(registration.search, dict.fromkeys([(0, 0, 1, 1), unpadded]))]
    fits = [registration.refine(start, COARSE, steps=6) for start in dict.fromkeys(starts)]
    return max(fits, key=lambda fit: registration.correlation(fit, COARSE))


def _match(registration: Registration, geometry: Geometry) -> Match:
    placement = geometry.placement()
    return Match(geometry, *(registration.correlation(placement, side) for side in (COARSE, MEDIUM)))

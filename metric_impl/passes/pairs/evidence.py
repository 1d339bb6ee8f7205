"""Checks for same-case pairs: that a video starts from the input image, and that it visibly moves."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from metric_impl.inputs.alignment import estimate_view
from metric_impl.inputs.conditioning import read_input
from metric_impl.inputs.excerpt import continues
from metric_impl.inputs.geometry import Size
from metric_impl.inputs.misreading import check_ends
from metric_impl.inputs.video import Video

MIN_INLIERS = 40
MIN_VISIBLE_MOTION = 0.002

_VISIBLE_CHANGE = 16  # Grey levels.


def match_first_frame(input_path: Path, video: Video) -> dict[str, Any]:
    """Upstream's keypoint rule, or failing that the texture correlation, which smooth images can pass."""
    check_ends(input_path, video)
    views, frame = read_input(input_path, continues(video)).views(), video.first_frame()
    inliers = max(_count_inliers(view, frame) for view in views.values())
    keypoints = {"inliers": inliers, "minimum_required_inliers": MIN_INLIERS}
    if inliers >= MIN_INLIERS:
        return {"verified": True, "method": "sift_ransac", **keypoints}
    _, match = estimate_view(views, frame)
    return {"verified": match.verified, **match.evidence(), **keypoints}


def visible_motion(video: Video) -> float:
    """The largest share of the picture that, in any frame, plainly differs from the first."""
    thumbnails = (cv2.blur(_grey(frame, (160, 160)).astype(np.float32), (3, 3)) for frame in video.frames())
    first = next(thumbnails)
    changes = (thumbnail - first for thumbnail in thumbnails)
    # A change of brightness over the whole picture is not motion.
    shares = (np.mean(np.abs(change - np.median(change)) > _VISIBLE_CHANGE) for change in changes)
    return float(max(shares, default=0))


def _count_inliers(image: NDArray[np.uint8], frame: NDArray[np.uint8]) -> int:
    sift = cv2.SIFT.create(nfeatures=2200)
    image_points, image_features = sift.detectAndCompute(_grey(image, (960, 720)), None)
    frame_points, frame_features = sift.detectAndCompute(_grey(frame, (640, 360)), None)
    if min(len(image_points), len(frame_points)) < 4:
        return 0
    neighbours = cv2.BFMatcher().knnMatch(image_features, frame_features, k=2)
    matches = [best for best, second in neighbours if best.distance < 0.72 * second.distance]
    if len(matches) < 4:
        return 0
    starts = np.array([image_points[match.queryIdx].pt for match in matches], np.float32)
    ends = np.array([frame_points[match.trainIdx].pt for match in matches], np.float32)
    homography, inliers = cv2.findHomography(starts, ends, cv2.RANSAC, 5.0)
    return 0 if homography is None else int(inliers.sum())


def _grey(rgb: NDArray[np.uint8], bounds: Size) -> NDArray[np.uint8]:
    height, width = rgb.shape[:2]
    scale = min(bounds[0] / width, bounds[1] / height, 1)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)

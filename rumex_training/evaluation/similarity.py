"""Similarity matrices, with one row per detected leaf and one column per labelled leaf."""

import cv2
import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import Leaves
from rumex_training.labels.polylines import offsets_to_segments

SIGMA = 0.05
# Labellers place these keypoints anywhere along the line, unlike 0, 3 and 7.
_FREE_POINTS = np.array([1, 2, 4, 5, 6])
_TINY = np.spacing(1)


def box_iou(found: Leaves, truth: Leaves) -> Floats:
    """Intersection over union of the oriented boxes."""
    intersection = np.zeros((len(found), len(truth)))
    reach = np.hypot(*found.sides.T)[:, None] + np.hypot(*truth.sides.T)
    near = 2 * np.linalg.norm(found.center[:, None] - truth.center, axis=-1) < reach
    for row, column in np.argwhere(near):
        origin = truth.center[column]  # a nearby origin limits OpenCV's float32 rounding
        boxes = _rectangle(found, row, origin), _rectangle(truth, column, origin)
        if (overlap := cv2.rotatedRectangleIntersection(*boxes)[1]) is not None:
            intersection[row, column] = cv2.contourArea(cv2.convexHull(overlap))
    areas = np.abs(found.sides.prod(axis=1))[:, None] + np.abs(truth.sides.prod(axis=1))
    return intersection / np.maximum(areas - intersection, _TINY)


def _rectangle(leaves: Leaves, row: int, origin: Floats) -> cv2.typing.RotatedRect:
    center, sides = leaves.center[row] - origin, np.abs([leaves.length[row], leaves.width[row]])
    return center.tolist(), sides.tolist(), float(np.degrees(leaves.angle[row]))


def point_similarity(found: Leaves, truth: Leaves, *, projected: bool) -> Floats:
    """COCO's similarity for each keypoint, along the last axis. Its mean is the OKS.

    With `projected`, keypoints 1, 2, 4, 5 and 6 are measured to their two adjoining labelled
    segments instead of to the labelled point.
    """
    squared = ((found.keypoints[:, None] - truth.keypoints) ** 2).sum(axis=-1)
    if projected:
        points, line = found.keypoints[:, None, _FREE_POINTS], truth.keypoints
        squared[..., _FREE_POINTS] = np.minimum(
            _squared_distance(points, line[:, _FREE_POINTS], line[:, _FREE_POINTS - 1]),
            _squared_distance(points, line[:, _FREE_POINTS], line[:, _FREE_POINTS + 1]),
        )
    area = truth.length * truth.width + _TINY
    return np.exp(-squared / (2 * (2 * SIGMA) ** 2 * area[:, None]))


def _squared_distance(points: Floats, starts: Floats, ends: Floats) -> Floats:
    x, y = offsets_to_segments(points, starts, ends)
    return x * x + y * y

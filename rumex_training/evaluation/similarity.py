"""How alike found leaves are to true ones. Each result has a row a found leaf, a column a true."""

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import Leaves

SIGMA = 0.05
_FREE_POINTS = np.array([1, 2, 4, 5, 6])  # labelled anywhere along the line, unlike 0, 3 and 7
_TINY = np.spacing(1)


def box_iou(found: Leaves, truth: Leaves) -> Floats:
    """Intersection over union of the oriented boxes."""
    along = truth.direction
    axes = np.stack([along, along[:, ::-1] * (-1, 1)], axis=-1)
    corners = (found.corners[:, None] - truth.center[:, None]) @ axes
    half_sides = np.abs(np.stack([truth.length, truth.width], axis=-1)) / 2
    shared = _area_within(corners, half_sides[:, None])
    union = np.abs(found.length * found.width)[:, None] + 4 * half_sides.prod(axis=-1) - shared
    return shared / np.maximum(union, _TINY)


def _area_within(polygon: Floats, half_sides: Floats) -> Floats:
    """The area of a polygon inside an upright rectangle about the origin.

    Cutting each edge where it crosses a side's line and pressing every vertex into the rectangle
    leaves the intersection's outline, with no special case for edges that touch.
    """
    edge = np.roll(polygon, -1, axis=-2) - polygon
    rate = np.where(edge == 0, _TINY, edge)
    cuts = [np.zeros_like(edge[..., :1]), *((s * half_sides - polygon) / rate for s in (-1, 1))]
    steps = np.sort(np.concatenate(cuts, axis=-1).clip(0, 1))
    vertices = polygon[..., None, :] + steps[..., None] * edge[..., None, :]
    pressed = vertices.clip(-half_sides[..., None, :], half_sides[..., None, :])
    ring = pressed.reshape(*polygon.shape[:-2], steps.shape[-2] * steps.shape[-1], 2)
    x, y = ring[..., 0], ring[..., 1]
    return np.abs((x * np.roll(y, -1, axis=-1) - y * np.roll(x, -1, axis=-1)).sum(axis=-1)) / 2


def point_similarity(found: Leaves, truth: Leaves, *, projected: bool) -> Floats:
    """COCO's similarity for each keypoint, on a last axis; its mean is the OKS.

    With `projected`, a point between landmarks is measured to its two adjoining true segments.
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


def _squared_distance(points: Floats, start: Floats, end: Floats) -> Floats:
    """To segments; one of no length is its end point."""
    segment, offset = end - start, points - start
    step = (offset * segment).sum(axis=-1) / np.maximum((segment**2).sum(axis=-1), _TINY)
    return ((offset - step.clip(0, 1)[..., None] * segment) ** 2).sum(axis=-1)

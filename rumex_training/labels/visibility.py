"""Relabels leaves that a frame's edge or another leaf hides in part, as a labeller would."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from rumex_perception.arrays import Bools, Floats, Size
from rumex_perception.leaves import BASE, Leaves
from rumex_training.labels.labels import Labels, leaf_around
from rumex_training.labels.polylines import arc_lengths, resample

LEAST_VISIBLE_SHARE = 0.3  # a leaf with less of its blade visible is difficult
_SHORTEST_STEM = 0.1  # as a fraction of the vein's length; a shorter stem counts as none
_SAMPLES = 64
_NUDGE = np.float32(0.01)  # OpenCV can miss the overlap of polygons that share an edge exactly


def visible_polyline(
    stem: Floats, vein: Floats, is_visible: Callable[[Floats], Bools]
) -> Floats | None:
    """The 8 or 5 points that can be seen, or None if too little of the vein can."""
    vein = resample(vein, _SAMPLES)
    seen = np.flatnonzero(is_visible(vein))
    if len(seen) < _SAMPLES // 4:
        return None
    vein_points = resample(vein[seen[0] : seen[-1] + 1], 5)
    if seen[0] > 0:
        return vein_points
    stem = resample(stem, _SAMPLES)
    hidden = np.flatnonzero(~is_visible(stem))
    stem = stem[min(hidden[-1] + 1, _SAMPLES - 1) :] if len(hidden) else stem
    if arc_lengths(stem)[-1] < _SHORTEST_STEM * arc_lengths(vein)[-1]:
        return vein_points
    return np.vstack([resample(stem, BASE + 1)[:BASE], vein_points])


def clip_to_frame(labels: Labels, size: Size) -> Labels:
    """Clips labels to the frame. Leaves wholly inside are unchanged, and those outside dropped."""

    def inside(points: Floats) -> Bools:
        x, y = points[..., 0], points[..., 1]
        return np.asarray((x >= -1) & (y >= -1) & (x <= size[0] + 1) & (y <= size[1] + 1))

    frame = np.array([(0, 0), (size[0], 0), size, (0, size[1])], np.float32)
    corners = labels.leaves.corners
    line_inside = np.asarray(inside(labels.leaves.keypoints).all(axis=1))
    whole = line_inside & inside(corners).all(axis=1)
    kept = whole | ((corners.max(axis=1) > 0) & (corners.min(axis=1) < size)).all(axis=1)
    columns = {name: column.copy() for name, column in labels.leaves.columns().items()}
    outlines, difficult = list(labels.outlines), labels.difficult.copy()
    for row in np.flatnonzero(kept & ~whole):
        keypoints = labels.leaves.keypoints[row]
        if line_inside[row] and inside(outlines[row]).all():
            continue
        hull = cv2.convexHull(outlines[row].astype(np.float32))
        area, overlap = cv2.intersectConvexConvex(hull, frame)
        if area < 1:
            kept[row] = False
            continue
        outlines[row] = overlap.reshape(-1, 2).astype(float)
        polyline: Floats | None = keypoints[0 if labels.leaves.has_stem[row] else BASE :]
        if not line_inside[row]:
            polyline = visible_polyline(keypoints[: BASE + 1], keypoints[BASE:], inside)
        difficult[row] |= polyline is None or area < LEAST_VISIBLE_SHARE * cv2.contourArea(hull)
        leaf = leaf_around(outlines[row], keypoints[BASE:] if polyline is None else polyline)
        for name, column in leaf.columns().items():
            columns[name][row] = column[0]

    def clipped(polygons: Sequence[Floats]) -> tuple[Floats, ...]:
        hulls = (cv2.convexHull(polygon.astype(np.float32)) for polygon in polygons)
        overlaps = (cv2.intersectConvexConvex(hull, _NUDGE + frame) for hull in hulls)
        return tuple(part.reshape(-1, 2).astype(float) for area, part in overlaps if area >= 1)

    return replace(
        labels,
        leaves=Leaves(**{name: column[kept] for name, column in columns.items()}),
        difficult=difficult[kept],
        outlines=tuple(compress(outlines, kept)),
        docks=clipped(labels.docks),
        other_weeds=clipped(labels.other_weeds),
        roots=labels.roots[inside(labels.roots)],
    )

"""Pairs polylines with blades by geometry, since most label files don't group them."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import BASE, KEYPOINTS

# A blade and a polyline whose cost reaches this are left unpaired.
_MAX_COST = 2.0


def pair(
    outlines: Sequence[Floats], polylines: Sequence[Floats], known: Mapping[int, int]
) -> dict[int, int]:
    """Maps polyline index to outline index, keeping `known` and assigning the rest by cost."""
    if not outlines or len(known) == len(polylines):
        return dict(known)
    from scipy.optimize import linear_sum_assignment  # slow to import

    costs = np.full((len(polylines), len(outlines)), _MAX_COST)
    middles = np.array([vein_of(polyline).mean(axis=0) for polyline in polylines])
    for column, outline in enumerate(outlines):
        centre, diameter = _enclosing_circle(outline)
        for row in np.flatnonzero(np.linalg.norm(middles - centre, axis=1) < diameter).tolist():
            costs[row, column] = min(_pairing_cost(outline, polylines[row]), _MAX_COST)
    costs[list(known), list(known.values())] = -2 * _MAX_COST
    chosen = zip(*linear_sum_assignment(costs), strict=True)
    return {int(row): int(column) for row, column in chosen if costs[row, column] < _MAX_COST}


def vein_of(polyline: Floats) -> Floats:
    return polyline[BASE - KEYPOINTS :]


def _pairing_cost(outline: Floats, polyline: Floats) -> float:
    """The cost of a pair: a vein should stay in its blade, end at its edge and pass its centre.

    The centre alone can't tell a small leaf from a large one that it lies on.
    """
    vein, contour = vein_of(polyline), outline.astype(np.float32)
    centre, diameter = _enclosing_circle(outline)
    signed_distance = np.array(
        [cv2.pointPolygonTest(contour, point, True) for point in vein.tolist()]
    )
    outside = (-signed_distance).clip(0).mean()
    off_edge = np.abs(signed_distance[[0, -1]]).mean()
    off_centre = np.linalg.norm(vein.mean(axis=0) - centre)
    return float(3 * outside + off_edge + off_centre) / diameter


def _enclosing_circle(outline: Floats) -> tuple[Floats, float]:
    centre, radius = cv2.minEnclosingCircle(outline.astype(np.float32))
    return np.array(centre), max(2 * radius, 1.0)

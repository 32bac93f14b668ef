"""Which polyline belongs to which blade: most label files don't say."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import BASE, KEYPOINTS

# Above this misfit, a blade and a line are better left single than paired.
_WORST_MISFIT = 2.0


def pair(
    outlines: Sequence[Floats], polylines: Sequence[Floats], known: Mapping[int, int]
) -> dict[int, int]:
    """Polyline index to outline index, one to one: those `known`, then at the least misfit."""
    if not outlines or len(known) == len(polylines):
        return dict(known)
    from scipy.optimize import linear_sum_assignment  # slow to import

    costs = np.full((len(polylines), len(outlines)), _WORST_MISFIT)
    middles = np.array([vein_of(polyline).mean(axis=0) for polyline in polylines])
    for column, outline in enumerate(outlines):
        centre, diameter = _enclosing_circle(outline)
        for row in np.flatnonzero(np.linalg.norm(middles - centre, axis=1) < diameter).tolist():
            costs[row, column] = min(_misfit(outline, polylines[row]), _WORST_MISFIT)
    costs[list(known), list(known.values())] = -2 * _WORST_MISFIT
    chosen = zip(*linear_sum_assignment(costs), strict=True)
    return {int(row): int(column) for row, column in chosen if costs[row, column] < _WORST_MISFIT}


def vein_of(polyline: Floats) -> Floats:
    return polyline[BASE - KEYPOINTS :]


def _misfit(outline: Floats, polyline: Floats) -> float:
    """A vein stays inside its blade, begins and ends at its edge, and passes its middle.

    The middle alone can't tell a small leaf from the large one that it lies on.
    """
    vein, contour = vein_of(polyline), outline.astype(np.float32)
    centre, diameter = _enclosing_circle(outline)
    depth = np.array([cv2.pointPolygonTest(contour, point, True) for point in vein.tolist()])
    outside = (-depth).clip(0).mean()
    off_edge = np.abs(depth[[0, -1]]).mean()
    off_centre = np.linalg.norm(vein.mean(axis=0) - centre)
    return float(3 * outside + off_edge + off_centre) / diameter


def _enclosing_circle(outline: Floats) -> tuple[Floats, float]:
    centre, radius = cv2.minEnclosingCircle(outline.astype(np.float32))
    return np.array(centre), max(2 * radius, 1.0)

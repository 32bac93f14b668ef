"""Measuring along and across polylines."""

import numpy as np

from rumex_perception.arrays import Floats


def arc_lengths(polyline: Floats) -> Floats:
    """The distance along the line to each of its points."""
    x, y = (polyline[1:] - polyline[:-1]).T
    along = np.zeros(len(polyline))
    np.sqrt(x * x + y * y).cumsum(out=along[1:])
    return along


def resample(polyline: Floats, count: int) -> Floats:
    """`count` evenly spaced points from one end to the other."""
    along = arc_lengths(polyline)
    stops = np.arange(count) * (along[-1] / (count - 1))
    return np.array([np.interp(stops, along, axis) for axis in polyline.T]).T


def offsets_to_segments(points: Floats, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """The x and y offsets from points to their nearest places on segments.

    The three arguments have shape ... x 2, and broadcast together.
    """
    span_x, span_y = ends[..., 0] - starts[..., 0], ends[..., 1] - starts[..., 1]
    x, y = points[..., 0] - starts[..., 0], points[..., 1] - starts[..., 1]
    share = ((x * span_x + y * span_y) / np.maximum(span_x**2 + span_y**2, 1e-9)).clip(0, 1)
    return share * span_x - x, share * span_y - y

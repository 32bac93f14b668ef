"""Measuring along and across polylines."""

import numpy as np

from rumex_perception.arrays import Floats


def arc_lengths(polyline: Floats) -> Floats:
    """The distance along the line to each of its points."""
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(polyline, axis=0), axis=1))])


def resample(polyline: Floats, count: int) -> Floats:
    """`count` evenly spaced points from one end to the other."""
    along = arc_lengths(polyline)
    stops = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(stops, along, axis) for axis in polyline.T])


def offsets_to_segments(points: Floats, starts: Floats, ends: Floats) -> Floats:
    """From each of P points to the nearest place on each of S segments, S x P x 2."""
    spans = (ends - starts)[:, None]
    relative = points - starts[:, None]
    share = (relative @ spans.transpose(0, 2, 1)) / np.maximum((spans**2).sum(-1)[..., None], 1e-9)
    return share.clip(0, 1) * spans - relative

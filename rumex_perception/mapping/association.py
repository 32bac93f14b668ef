"""The one rule for "is this the same plant?", across frames, cameras, passes, drives and marks."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from rumex_perception.arrays import Floats

GATE = 11.8  # the squared Mahalanobis distance that holds 99.7% of a Gaussian in the plane


def associate(offsets: Floats, covariances: Floats) -> dict[int, int]:
    """Pairs rows with columns one to one, as closely as possible and only within the gate.

    `offsets` is rows x columns x 2, and `covariances` broadcasts to a 2 x 2 for each of them.
    A pair whose offset is NaN is never made.
    """
    costs = np.fmin(squared_mahalanobis(offsets, covariances), GATE)
    rows, columns = linear_sum_assignment(costs)
    within = costs[rows, columns] < GATE
    return dict(zip(rows[within].tolist(), columns[within].tolist(), strict=True))


def squared_mahalanobis(offsets: Floats, covariances: Floats) -> Floats:
    """Over x and y alone, since no plant grows above another. The arguments broadcast."""
    x, y = offsets[..., 0], offsets[..., 1]
    xx, xy, yy = covariances[..., 0, 0], covariances[..., 0, 1], covariances[..., 1, 1]
    return (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)

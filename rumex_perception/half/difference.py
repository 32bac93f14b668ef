"""How far apart two results for one picture are."""

from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import Leaves


class Difference(NamedTuple):
    """A value for each expected leaf, against the nearest that was found."""

    pixels: Floats  # of the keypoint or corner that moved most
    score: Floats


def difference(expected: Leaves, found: Leaves) -> Difference:
    moved = np.linalg.norm(_points(expected)[:, None] - _points(found), axis=-1).max(axis=-1)
    nearest = moved.argmin(axis=1)
    return Difference(moved.min(axis=1), np.abs(expected.score - found.score[nearest]))


def _points(leaves: Leaves) -> Floats:
    return np.concatenate([leaves.corners, leaves.keypoints], axis=1)

"""The pictures that a second look is taken at."""

from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import RgbImage, size_of
from rumex_perception.imaging.resampling import warp
from rumex_perception.leaves import Leaves

SIDE = 112  # pixels
_LEAVES = 2  # of a plant
_MARGIN = 1.35  # a crop's side, in lengths of its leaf


class LeafCrops(NamedTuple):
    images: RgbImage  # N x SIDE x SIDE x 3
    leaf_length: float  # their mean, in the camera's pixels

    @classmethod
    def of(cls, image: RgbImage, leaves: Leaves) -> "LeafCrops":
        """Crops the best of one plant's leaves, each with its tip to the right."""
        best = cls.best_of(leaves)
        crops = [_crop(image, best[row]) for row in range(len(best))]
        return cls(np.stack(crops), float(best.length.mean()))

    @staticmethod
    def best_of(leaves: Leaves) -> Leaves:
        return leaves[np.argsort(-leaves.score, kind="stable")[:_LEAVES]]


def _crop(image: RgbImage, leaf: Leaves) -> RgbImage:
    """A small leaf is not enlarged, so that its crop shows its size against the grass."""
    side = max(_MARGIN * leaf.length[0], SIDE)
    # Warping halves its input to avoid aliasing, which would be slow on a whole frame.
    centre = leaf.center[0].clip(0, size_of(image))
    left, top = (centre - side).clip(0).astype(int)
    right, bottom = (centre + side).astype(int)
    linear = leaf.axes[0] * SIDE / side
    matrix = np.column_stack([linear, SIDE / 2 - linear @ (centre - (left, top))])
    return warp(image[top:bottom, left:right], matrix, (SIDE, SIDE))

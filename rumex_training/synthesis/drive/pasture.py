"""The simulated field: its docks, their leaves and the ground between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rumex_perception.arrays import Floats, RgbImage
from rumex_perception.leaves import KEYPOINTS


@dataclass(frozen=True, eq=False)
class Turf:
    """A picture of the ground that repeats without end. Its columns run along the world's x."""

    picture: RgbImage
    pixels_a_metre: float
    corner: tuple[float, float] = (0.0, 0.0)  # in the world


@cache
def _mottled_turf() -> Turf:
    noise = np.random.default_rng(0).normal(size=(512, 512, 1)).astype(np.float32)
    shade = sum(size * cv2.GaussianBlur(noise, (0, 0), size) for size in (1.5, 4))
    return Turf((np.exp(shade / 2)[..., None] * (70, 100, 40)).clip(0, 255).astype("u1"), 200)


@dataclass(frozen=True, eq=False)
class Pasture:
    """Pictures show the turf alone. The leaves are in the labels and in depth."""

    roots: ArrayLike = ((1.9, 0.15), (2.25, -0.2), (2.45, 0.3), (2.9, 0.05))  # x and y
    blade: float = 0.125  # the mean length of a random leaf's blade, in metres
    seed: int = 0  # of the random leaves
    given_leaves: Floats | None = None  # N x 8 x 3; they replace all random leaves
    leaf_score: float | Floats = 0.9  # one for all leaves, or one for each
    sward_height: float = 0.0  # metres of closed sward, whose top is all that depth sees of it
    turf: Turf = field(default_factory=_mottled_turf)

    @cached_property
    def places(self) -> Floats:
        """The roots in the world, N x 3."""
        return np.pad(np.asarray(self.roots, float).reshape(-1, 2), ((0, 0), (0, 1)))

    @cached_property
    def leaves(self) -> Floats:
        """Every leaf's keypoints in the world, N x 8 x 3."""
        if self.given_leaves is not None:
            return self.given_leaves
        rng, leaves = np.random.default_rng(self.seed), []
        for root in self.places:
            for bearing in rng.uniform(0, 7) + 2.4 * np.arange(rng.integers(4, 8)):
                blade = self.blade * rng.uniform(0.72, 1.28)
                base = blade * rng.uniform(0.25, 0.6)
                stem_end = base * rng.uniform(0.1, 0.5) if rng.random() < 0.4 else base
                curl, slope = rng.normal(0, 0.4), rng.uniform(0.1, 0.4)
                leaves.append(root + _leaf(bearing, stem_end, base, blade, curl, slope))
        return np.reshape(leaves, (-1, KEYPOINTS, 3))


def rosette(root: Sequence[float], degrees: Sequence[float], blade: float = 0.125) -> Floats:
    """Straight leaves without visible stems for `given_leaves`, one at each bearing from x."""
    base = 0.4 * blade
    leaves = [_leaf(bearing, base, base, blade, 0, 0.25) for bearing in np.radians(degrees)]
    return np.add(leaves, (*root, 0))


def _leaf(
    bearing: float, stem_end: float, base: float, blade: float, curl: float, slope: float
) -> Floats:
    """Keypoints relative to the root. `stem_end` and `base` are distances from it."""
    reach = np.r_[np.linspace(stem_end, base, 4), base + blade * np.arange(1, 5) / 4]
    turn = bearing + curl * reach
    return (reach * [np.cos(turn), np.sin(turn), np.full(KEYPOINTS, slope)]).T

"""Measures a frame's exposure, sharpness and perceptual hash on a small grey copy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.resampling import rescale

_SIDE = 320
_BLACK, _WHITE = 10, 250
_MOST_CLIPPED = 0.6  # the share of pixels that may be black or white
_LEAST_CONTRAST = 3.0  # grey levels between nearby cells; less is only sensor noise
_CELLS = 32
_SAME_VIEW = 0.75  # the share of cells that agree; unrelated views agree in about half


@dataclass(frozen=True)
class Appearance:
    well_exposed: bool
    sharpness: float  # comparable between frames of one camera and one kind of scene
    perceptual_hash: int  # a bit for each cell, set if it is lighter than its surroundings

    @classmethod
    def of(cls, image: RgbImage) -> Appearance:
        small = rescale(image, min(_SIDE / max(image.shape[:2]), 1))
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
        cells = cv2.resize(grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        high_pass = cells - cv2.blur(cells, (5, 5))
        clipped = np.mean((grey <= _BLACK) | (grey >= _WHITE))
        return cls(
            well_exposed=bool(clipped <= _MOST_CLIPPED and np.ptp(high_pass) >= _LEAST_CONTRAST),
            sharpness=_sharpness(grey),
            perceptual_hash=int.from_bytes(np.packbits(high_pass > 0).tobytes(), "big"),
        )

    def same_view_as(self, other: Appearance) -> bool:
        """True until the robot moves, despite noise, changing light and leaves in the wind."""
        hamming_distance = (self.perceptual_hash ^ other.perceptual_hash).bit_count()
        return hamming_distance <= (1 - _SAME_VIEW) * _CELLS**2


def _sharpness(grey: NDArray[np.float32]) -> float:
    """The ratio of fine to coarse gradients, which is independent of contrast and texture.

    Motion blurs only one direction, so the lowest ratio of four directions is returned.
    """
    if min(grey.shape) < 2:
        return 0.0
    pairs = zip(_gradient_norms(grey), _gradient_norms(cv2.blur(grey, (7, 7))), strict=True)
    return min(fine / (coarse + 1e-3) for fine, coarse in pairs)


def _gradient_norms(grey: NDArray[Any]) -> list[float]:
    """The L2 norm of the differences between neighbouring pixels, in each of four directions."""
    here, right, below, beyond = grey[:-1, :-1], grey[:-1, 1:], grey[1:, :-1], grey[1:, 1:]
    pairs = (here, right), (here, below), (here, beyond), (right, below)
    return [cv2.norm(first, second, cv2.NORM_L2) for first, second in pairs]

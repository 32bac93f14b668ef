"""Maps a window of the camera's frame to the network's input, and leaves back again."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from rumex_perception.arrays import Floats, RgbImage, Size
from rumex_perception.imaging.region import Window
from rumex_perception.imaging.resampling import rescale
from rumex_perception.leaves import Leaves

SIDE_STEP = 32  # the networks' coarsest stride
SMALLEST_SIDE = 96  # the output map must have more cells than the decoder keeps peaks


def padded(width: float, height: float) -> Size:
    """The smallest valid network input size that holds an image of this size."""
    sides = (math.ceil(round(side) / SIDE_STEP) * SIDE_STEP for side in (width, height))
    across, down = (max(side, SMALLEST_SIDE) for side in sides)
    return across, down


@dataclass(frozen=True)
class Letterbox:
    """Scales the window with its aspect ratio kept, and centres it on black padding."""

    window: Window
    size: Size
    scale: float
    margin: tuple[int, int]

    @classmethod
    @lru_cache(maxsize=64)
    def fit(cls, window: Window, size: Size, largest_scale: float = math.inf) -> Letterbox:
        """Fits the window into an input of exactly this size."""
        scale = min(size[0] / window.width, size[1] / window.height, largest_scale)
        left = (size[0] - round(window.width * scale)) // 2
        top = (size[1] - round(window.height * scale)) // 2
        return cls(window, size, scale, (left, top))

    @classmethod
    @lru_cache(maxsize=64)
    def within_area(cls, window: Window, size: Size) -> Letterbox:
        """Fits the window into an input of its own aspect ratio and at most the area of `size`.

        The window is never enlarged, which would cost time and add no detail.
        """
        area = max(size[0] * size[1], SMALLEST_SIDE**2)
        widths = np.arange(SMALLEST_SIDE, area // SMALLEST_SIDE + 1, SIDE_STEP)
        heights = area // widths // SIDE_STEP * SIDE_STEP
        scale = min(float(np.minimum(widths / window.width, heights / window.height).max()), 1)
        return cls.fit(window, padded(window.width * scale, window.height * scale), scale)

    @property
    def matrix(self) -> Floats:
        """The 2 x 3 affine matrix from camera pixels to input pixels."""
        shift = np.array(self.margin) - self.scale * np.array(self.window[:2])
        return np.column_stack([self.scale * np.eye(2), shift])

    def cut(self, image: RgbImage) -> RgbImage:
        """Returns the network's input: the window cropped, scaled and padded."""
        left, top = self.margin
        scaled = rescale(self.window.cut(image), self.scale)
        scaled = scaled[: self.size[1] - top, : self.size[0] - left]
        bottom, right = self.size[1] - top - len(scaled), self.size[0] - left - scaled.shape[1]
        return cv2.copyMakeBorder(scaled, top, bottom, left, right, cv2.BORDER_CONSTANT)

    def restore(self, leaves: Leaves) -> Leaves:
        """Maps leaves back to the image's pixels."""
        return leaves.transformed(self._inverse)

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(cv2.invertAffineTransform(self.matrix), float)

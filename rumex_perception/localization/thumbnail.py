"""A small grey copy of a frame: enough to tell whether it shows the ground, and how that moves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from rumex_perception.arrays import Floats, Raster, Size
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Window

_SIZE = (160, 96)
_POINTS = ((np.indices((8, 5)).reshape(2, -1).T + 1) / (9, 6) * _SIZE).astype(np.float32, "C")
_TAPER = cv2.createHanningWindow(_SIZE, cv2.CV_32F)
_FLOW: dict[str, Any] = {"winSize": (11, 11), "maxLevel": 1, "flags": cv2.OPTFLOW_USE_INITIAL_FLOW}


@dataclass(frozen=True, eq=False)
class Thumbnail:
    frame_size: Size
    window: Window  # the part of the frame that it shows
    grey: Raster

    @classmethod
    def of(cls, picture: Reduced, window: Window) -> Thumbnail:
        part = window.reduced(picture.factor).cut(picture.image)
        # Sampling at twice the size and halving reads little of the frame, and hardly aliases.
        doubled = cv2.resize(part, (2 * _SIZE[0], 2 * _SIZE[1]))
        grey = cv2.cvtColor(doubled, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA)
        return cls(picture.size, window, small.astype(np.float32))

    @cached_property
    def texture(self) -> Raster:
        """Fine detail at a fixed contrast, so that a change of exposure is not seen as motion."""
        detail = self.grey - cv2.blur(self.grey, (9, 9))
        deviation = float(cv2.meanStdDev(detail)[1][0, 0])
        return (detail * (40 / (deviation + 1e-3)) + 128).clip(0, 255).astype(np.uint8)

    def repeats(self, other: Thumbnail) -> bool:
        """Whether the pictures are identical, which a live camera's noise never lets them be."""
        return np.array_equal(self.grey, other.grey)

    def flow_to(self, later: Thumbnail) -> tuple[Floats, Floats]:
        """Optical flow: some of the frame's pixels, and where the later frame seems to show them.

        Phase correlation finds the shift as a whole, and Lucas-Kanade each point's own.
        """
        textures = self.texture, later.texture
        first, second = (texture.astype(np.float32) - 128 for texture in textures)
        shift, _ = cv2.phaseCorrelate(first, second, _TAPER)
        guess = _POINTS + np.array(shift, np.float32)
        ends, tracked, _ = cv2.calcOpticalFlowPyrLK(*textures, _POINTS, guess, **_FLOW)
        ends = np.reshape(ends, (-1, 2))
        kept = (tracked.ravel() > 0) & ((ends > 2) & (ends < np.subtract(_SIZE, 3))).all(axis=1)
        return self._in_frame(_POINTS[kept]), later._in_frame(ends[kept])

    def _in_frame(self, points: Raster) -> Floats:
        return self.window[:2] + (points + 0.5) / _SIZE * self.window[2:]

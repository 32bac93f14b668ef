"""A small grey copy of a frame: enough to tell whether it shows the ground, and how that moves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from rumex_perception.arrays import Floats, Raster
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Window
from rumex_perception.localization.faults import Fault

_SIZE = (160, 96)
_CELLS = (4, 4)
_LEAST_DETAIL = 0.7  # grey levels, at a scale where a sensor's noise has averaged out
_NIGHT, _DARK, _BRIGHT = 10, 40, 215  # mean grey levels; at night all detail is noise
_POINTS = ((np.indices((8, 5)).reshape(2, -1).T + 1) / (9, 6) * _SIZE).astype(np.float32, "C")
_TAPER = cv2.createHanningWindow(_SIZE, cv2.CV_32F)
_FLOW: dict[str, Any] = {"winSize": (11, 11), "maxLevel": 1, "flags": cv2.OPTFLOW_USE_INITIAL_FLOW}


@dataclass(frozen=True, eq=False)
class Thumbnail:
    window: Window
    grey: Raster

    @classmethod
    def of(cls, picture: Reduced, window: Window) -> Thumbnail:
        part = window.reduced(picture.factor).cut(picture.image)
        # Sampling at twice the size and halving reads little of the frame, and hardly aliases.
        doubled = cv2.resize(part, (2 * _SIZE[0], 2 * _SIZE[1]))
        grey = cv2.cvtColor(doubled, cv2.COLOR_RGB2GRAY)
        return cls(window, cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32))

    @cached_property
    def texture(self) -> Raster:
        """Fine detail at a fixed contrast, so that a change of exposure is no motion."""
        detail = self.grey - cv2.blur(self.grey, (9, 9))
        deviation = float(cv2.meanStdDev(detail)[1][0, 0])
        return (detail * (40 / (deviation + 1e-3)) + 128).clip(0, 255).astype(np.uint8)

    def check(self) -> Fault | None:
        """A fault if most of the picture is blank. Grass, soil and leaves never are."""
        coarse = cv2.resize(self.grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        # A second derivative, which the smooth shading of a covered lens does not have.
        detail = np.abs(cv2.Laplacian(coarse, cv2.CV_32F, borderType=cv2.BORDER_REPLICATE)) / 4
        cells = cv2.resize(detail, _CELLS, interpolation=cv2.INTER_AREA)
        brightness = cv2.mean(coarse)[0]
        if brightness > _NIGHT and 2 * np.count_nonzero(cells >= _LEAST_DETAIL) > cells.size:
            return None
        look = "dark" if brightness < _DARK else "white" if brightness > _BRIGHT else "blank"
        text = (
            f"The picture is {look}, so plants can't be seen. "
            "Check that the lens is clean and uncovered, and the light and the exposure."
        )
        return Fault("camera", "blind camera", text, serious=True)

    def repeats(self, other: Thumbnail) -> bool:
        """A live camera's noise changes the picture even when nothing moves."""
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

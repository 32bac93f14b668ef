"""A scene painted layer by layer, which tracks the visible part of each leaf for its label."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Bools, Floats, Raster, Size
from rumex_training.labels.labels import Labels
from rumex_training.labels.visibility import LEAST_VISIBLE_SHARE, visible_polyline
from rumex_training.synthesis.noise import blend, shaded
from rumex_training.synthesis.sprite import Patch

_GROUND = 0
_SMALLEST_BLADE = 20  # pixels


@dataclass(frozen=True)
class _Leaf:
    stem: Floats
    vein: Floats
    area: int
    difficult: bool


class Canvas:
    def __init__(self, picture: Raster) -> None:
        self.picture = picture
        self.size: Size = picture.shape[1], picture.shape[0]
        # For each pixel, the number of the leaf that it shows, from 1; 0 where it shows no dock
        # leaf.
        self._owner = np.zeros(picture.shape[:2], np.int32)
        self._leaves: list[_Leaf] = []

    def add_leaf(self, rng: Generator, patch: Patch, stem: Floats, difficult: bool) -> None:
        area = int((patch.pixels[..., 3] > 0.5).sum())
        self._leaves.append(_Leaf(stem, patch.vein, area, difficult))
        self.paste(rng, patch, owner=len(self._leaves))

    def paste(self, rng: Generator, patch: Patch, owner: int = _GROUND) -> None:
        left, top, width, height = patch.window
        x0, y0 = max(left, 0), max(top, 0)
        x1, y1 = min(left + width, self.size[0]), min(top + height, self.size[1])
        if x1 <= x0 or y1 <= y0:
            return
        pixels = patch.pixels[y0 - top : y1 - top, x0 - left : x1 - left]
        color, alpha = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), pixels[..., 3]
        spread = int(rng.integers(3, 14))
        shift = np.column_stack([np.eye(2), rng.normal(0, spread / 4, 2)])
        shadow = cv2.warpAffine(cv2.blur(alpha, (spread, spread)), shift, (x1 - x0, y1 - y0))
        light = (1 - shadow * rng.uniform(0.1, 0.8)) * (1 - alpha)
        self.picture[y0:y1, x0:x1] = shaded(self.picture[y0:y1, x0:x1], light) + shaded(
            color, alpha
        )
        self._owner[y0:y1, x0:x1][alpha > 0.5] = owner

    def stroke(self, line: Floats, width: float, color: Floats) -> None:
        """Draws a stem, with a dark rim as its shadow."""
        left, top = np.maximum(line.min(axis=0) - width - 2, 0).astype(int)
        right, bottom = np.maximum(line.max(axis=0) + width + 3, 0).astype(int)
        area = self.picture[top:bottom, left:right]
        if not area.size:
            return
        points = np.round((line - 0.5 - (left, top)) * 8).astype(np.int32)
        for thickness, shade in ((width + 1.5, 0.5), (width - 0.5, 1)):
            mask = np.zeros(area.shape[:2], np.uint8)
            cv2.polylines(mask, [points], False, 255, max(round(thickness), 1), cv2.LINE_AA, 3)
            area[:] = blend(area, color * shade, mask * np.float32(shade / 255))

    def labels(self) -> Labels:
        outlines, polylines, difficult = [], [], []
        for owner, leaf in enumerate(self._leaves, start=1):
            mask = (self._owner == owner).astype(np.uint8)
            area = cv2.countNonZero(mask)
            if area < _SMALLEST_BLADE:
                continue

            def is_visible(points: Floats, owner: int = owner) -> Bools:
                x, y = np.clip(points, 0, np.subtract(self.size, 1)).astype(int).T
                inside = ((points >= 0) & (points <= self.size)).all(axis=1)
                return np.asarray(inside & (self._owner[y, x] <= owner))

            contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            hull = cv2.convexHull(np.vstack(contours)).reshape(-1, 2)
            if len(hull) < 3:  # only one row of pixels shows, at the picture's edge
                continue
            polyline = visible_polyline(leaf.stem, leaf.vein, is_visible)
            outlines.append(hull.astype(float) + 0.5)
            polylines.append(leaf.vein[::2] if polyline is None else polyline)
            hidden = polyline is None or area < LEAST_VISIBLE_SHARE * leaf.area
            difficult.append(leaf.difficult or hidden)
        return Labels.traced(outlines, polylines, difficult)

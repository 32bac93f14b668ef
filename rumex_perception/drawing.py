"""Draws leaves and plants over a frame, with line widths that suit its size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from rumex_perception.arrays import Floats, RgbImage, size_of
from rumex_perception.imaging.region import Window
from rumex_perception.leaves import BASE, STEM_END, TIP, Leaves

if TYPE_CHECKING:
    from rumex_perception.plants import Plant

Color = tuple[int, int, int]

# Nothing is green, and stem and vein differ in lightness too, for colour-blind readers.
BOX: Color = (255, 255, 255)
STEM: Color = (255, 140, 30)
VEIN: Color = (90, 220, 255)
BASE_POINT: Color = (255, 225, 60)
ROOT: Color = (255, 60, 150)
_SHADOW: Color = (20, 20, 20)
_SHIFT = 4  # bits of sub-pixel precision
_MAX_COORDINATE = 1e5  # coordinates are clipped to this, since OpenCV's overflow soon after


def draw_leaves(image: RgbImage, leaves: Leaves, *, scores: bool = True) -> RgbImage:
    """A copy of `image` with each leaf's box, stem, vein, base and score."""
    pen = _Pen(image)
    for corners in leaves.corners:
        pen.line(np.vstack([corners, corners[:1]]), BOX, 1)
    for points, has_stem in zip(leaves.keypoints, leaves.has_stem, strict=True):
        if has_stem:
            pen.line(points[: BASE + 1], STEM, 2)
            pen.dots(points[STEM_END:BASE], STEM, 2.5)
        pen.line(points[BASE:], VEIN, 2)
        pen.dots(points[BASE + 1 : TIP + 1], VEIN, 2.5)
        pen.dots(points[BASE : BASE + 1], BASE_POINT, 4.5)
    if scores:
        for corners, score in zip(leaves.corners, leaves.score, strict=True):
            pen.label(0.75 * corners[0] + 0.25 * corners[1], f"{score:.2f}")
    return pen.canvas


def draw_plants(
    image: RgbImage, plants: Sequence[Plant], ids: Mapping[int, int] | None = None
) -> RgbImage:
    """A copy of `image` with a cross on each root, in an ellipse of one standard deviation.

    `ids` maps an index into `plants` to the id to write beside that plant.
    """
    pen = _Pen(image)
    angles = np.linspace(0, 2 * np.pi, 49)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for plant in plants:
        variances, axes = np.linalg.eigh(plant.covariance)
        pen.line(plant.root + circle * np.sqrt(variances.clip(0)) @ axes.T, ROOT, 1)
        arms = plant.root + pen.unit * 9 * np.array([[-1, 0], [1, 0], [0, 0], [0, -1], [0, 1]])
        pen.line(arms, ROOT, 3)
    for row, plant_id in (ids or {}).items():
        pen.label(plants[row].root + pen.unit * np.array([28, -20]), f"#{plant_id}", ROOT, 1.5)
    return pen.canvas


def draw_status(image: RgbImage, text: str, good: bool) -> RgbImage:
    """A copy of `image` with a line of text in its lower left corner."""
    pen = _Pen(image)
    pen.label(np.array([0.0, len(image)]), text, BOX if good else STEM, 1.5)
    return pen.canvas


def shade_outside(image: RgbImage, window: Window) -> RgbImage:
    """A copy of `image`, dimmed where the detector did not look."""
    shaded = image // 2
    window.cut(shaded)[:] = window.cut(image)
    return shaded


class _Pen:
    """Every stroke has a dark edge, so that it shows on sunlit grass and in shade alike."""

    def __init__(self, image: RgbImage) -> None:
        self.canvas = image.copy()
        self.unit = max(max(size_of(image)) / 800, 0.6)

    def line(self, points: Floats, color: Color, weight: float) -> None:
        thickness = max(round(weight * self.unit), 1)
        for shade, width in (_SHADOW, thickness + max(round(self.unit), 1)), (color, thickness):
            cv2.polylines(self.canvas, [_fixed(points)], False, shade, width, cv2.LINE_AA, _SHIFT)

    def dots(self, points: Floats, color: Color, radius: float) -> None:
        for x, y in _fixed(points).tolist():
            for shade, reach in (_SHADOW, radius + 1), (color, radius):
                size = round(reach * self.unit * 2**_SHIFT)
                cv2.circle(self.canvas, (x, y), size, shade, cv2.FILLED, cv2.LINE_AA, _SHIFT)

    def label(self, center: Floats, text: str, color: Color = BOX, size: float = 1) -> None:
        font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * size * self.unit
        weight = max(int(size * self.unit), 1)
        (width, height), _ = cv2.getTextSize(text, font, scale, weight)
        pad = round(3 * self.unit)
        extent = np.array([width, height]) + 2 * pad
        room = np.maximum(size_of(self.canvas) - extent, 0)
        left, top = np.clip(center - extent / 2, 0, room).astype(int).tolist()
        self.canvas[top : top + extent[1], left : left + extent[0]] //= 4
        origin = left + pad, top + pad + height
        cv2.putText(self.canvas, text, origin, font, scale, color, weight, cv2.LINE_AA)


def _fixed(points: Floats) -> np.ndarray:
    """OpenCV's fixed-point coordinates, in which the first pixel's centre is 0, not 0.5."""
    return np.rint((np.clip(points, -_MAX_COORDINATE, _MAX_COORDINATE) - 0.5) * 2**_SHIFT).astype(
        np.int32
    )

"""What a frame's depth says about the ground's level.

Depth sees the top of whatever grows there, and can't tell a closed sward from a mound. So it only
bounds the ground from above: it may lower the ground plane, and never raises it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.localization.camera_model import CameraModel
from rumex_perception.localization.deprojection import Extrinsics
from rumex_perception.localization.depth import Depth

_NEAR = 0.25  # metres around a root
_FEWEST = 12  # samples that give a level
_DEPTH_NOISE = 0.01  # metres; a shallower hollow may be noise
_MOSTLY_VALID = 0.5  # the share of an area's samples that must be valid to give its level


@dataclass(frozen=True, eq=False)
class GroundSamples:
    """Depth on a grid over the frame, one row per pixel."""

    place: Floats  # x and y where the pixel's ray meets the ground plane, in the base frame
    level: Floats  # above the ground plane; NaN where depth is invalid
    quarter: Floats  # of the frame, 0 to 3

    @classmethod
    def of(cls, depth: Depth, camera: CameraModel, extrinsics: Extrinsics) -> GroundSamples:
        pixels, rays = camera.grid
        level = rays @ extrinsics.base_from_camera[2, :3] * depth.at(*pixels.T) + extrinsics.height
        quarter = _quadrant(*(pixels - np.divide(camera.size, 2)).T)
        return cls(extrinsics.on_ground(rays)[:, :2], level, quarter)

    def level_at(self, places: Floats) -> Floats:
        """The level of a hollow that depth shows on most sides of each place, and else 0."""
        x, y = self.place.T[:, None] - places.T[..., None]  # a row for each place
        near = np.isfinite(self.level) & (x * x + y * y < _NEAR**2)
        quadrants = _quadrant(x, y)
        sides = sum((near & (quadrants == index)).any(axis=1) for index in range(4))
        levels = np.zeros(len(places))
        for row in np.flatnonzero((near.sum(axis=1) >= _FEWEST) & (sides >= 3)).tolist():
            levels[row] = _lower_quartile(self.level[near[row]])
        return np.where(levels < -_DEPTH_NOISE, levels, 0)

    def worst_level(self) -> float | None:
        """The ground's level in whichever quarter of the frame is farthest from the plane."""
        levels = [_level_of_area(self.level[self.quarter == index]) for index in range(4)]
        return max((level for level in levels if not np.isnan(level)), key=abs, default=None)


def _quadrant(x: Floats, y: Floats) -> Any:
    return (x >= 0) + np.uint8(2) * (y >= 0)


def _level_of_area(levels: Floats) -> float:
    valid = np.isfinite(levels)
    return _lower_quartile(levels[valid]) if valid.mean() >= _MOSTLY_VALID else np.nan


def _lower_quartile(levels: Floats) -> float:
    """The ground is what shows between the plants; the lowest few samples may be noise."""
    return float(np.sort(levels)[len(levels) // 4])

"""The ground's level, as a frame's depth shows it between the plants."""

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
_HIGHEST = 0.2  # metres above the frame's ground; what is higher is a leaf or part of the robot
_MOSTLY_VALID = 0.5  # the share of samples from which depth speaks for a whole area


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
        """The level around each place; NaN unless there is depth near it, on most sides."""
        overall = _level_of_area(self.level)
        low = self.level < (0 if np.isnan(overall) else overall) + _HIGHEST
        x, y = self.place.T[:, None] - places.T[..., None]  # a row for each place
        near = low & (x * x + y * y < _NEAR**2)
        quadrants = _quadrant(x, y)
        sides = sum((near & (quadrants == index)).any(axis=1) for index in range(4))
        levels = np.full(len(places), np.nan)
        for row in np.flatnonzero((near.sum(axis=1) >= _FEWEST) & (sides >= 3)).tolist():
            levels[row] = _lower_quartile(self.level[near[row]])
        return levels

    def worst_level(self) -> float | None:
        """The level of the frame's quarter that is farthest from the ground plane."""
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

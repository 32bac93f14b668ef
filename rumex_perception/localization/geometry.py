"""One frame's place in the world, and where its plants' roots are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.region import Window
from rumex_perception.localization.camera_model import CameraModel
from rumex_perception.localization.deprojection import FARTHEST, Extrinsics
from rumex_perception.localization.depth import Depth
from rumex_perception.localization.ground import GroundSamples
from rumex_perception.localization.measurements import Measurements
from rumex_perception.plants import Plant
from rumex_perception.poses import transform_points

# Deviations in metres: of the ground's level, measured and assumed, and of the mount as a whole.
_MEASURED_LEVEL, _ASSUMED_LEVEL, _MOUNT_ERROR = 0.02, 0.04, 0.01
_PIXEL_STEPS = np.array([[0, 0], [1, 0], [0, 1]])
_CORNERS = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])  # counter-clockwise, seen from above
_INWARDS = np.array([1, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.2, 0])


@dataclass(frozen=True, eq=False)
class FrameGeometry:
    stamp: float  # seconds
    camera: CameraModel
    extrinsics: Extrinsics
    fixed_from_base: Floats  # 4 x 4, the robot's pose at the stamp
    window: Window  # the part of the frame that the detector looked at
    # A function is called only if depth is needed, which spares most frames its decoding.
    depth: Depth | Callable[[], Depth | None] | None = None
    # The pose in a frame that never jumps, if the fixed frame is another one that may.
    odom_from_base: Floats | None = None

    @cached_property
    def camera_position(self) -> Floats:
        """In the fixed frame."""
        return transform_points(self.fixed_from_base, self.extrinsics.base_from_camera[:3, 3])

    @cached_property
    def footprint(self) -> Floats:
        """The window's corners on the ground, 4 x 3 in the fixed frame, counter-clockwise.

        A corner that shows the sky is drawn in until it shows ground.
        """
        corners = self.window[:2] + _CORNERS * self.window[2:]
        places = self.on_ground(corners)
        for row in np.flatnonzero(np.isnan(places[:, 0])):
            centre = self.camera.intrinsics[:2, 2]
            tried = self.on_ground(centre + np.outer(_INWARDS, corners[row] - centre))
            places[row] = tried[np.argmax(np.linalg.norm(tried, axis=1) < FARTHEST)]
        return transform_points(self.fixed_from_base, places)

    @cached_property
    def ground(self) -> GroundSamples | None:
        depth = self.depth() if callable(self.depth) else self.depth
        return GroundSamples.of(depth, self.camera, self.extrinsics) if depth else None

    def on_ground(self, pixels: Floats) -> Floats:
        """Where pixels lie on the ground plane, in the base frame; NaN if they don't."""
        return self.extrinsics.on_ground(self.camera.rays(pixels))

    def locate(self, plants: Sequence[Plant]) -> Measurements:
        """The roots that lie in the frame.

        Depth at a root's own pixel is that of the leaves above it, so depth only gives the level
        of the ground nearby, and the root is where its ray meets that level.
        """
        pixels = np.array([plant.root for plant in plants]).reshape(-1, 2)
        shown = np.flatnonzero(self.camera.shows(pixels))
        rays = self.camera.rays((pixels[shown, None] + _PIXEL_STEPS).reshape(-1, 2))
        rays = rays.reshape(-1, 3, 3)
        level = self._level_under(rays[:, 0])
        points = self.extrinsics.on_ground(rays, np.nan_to_num(level)[:, None])
        found = np.isfinite(points).all(axis=(1, 2))
        points = transform_points(self.fixed_from_base, points[found])
        rows, by_depth = shown[found], np.isfinite(level[found])
        located, roots = [plants[row] for row in rows.tolist()], points[:, 0]

        per_pixel = points[:, 1:] - roots[:, None]
        in_pixels = np.array([plant.covariance for plant in located]).reshape(-1, 2, 2)
        sight = roots - self.camera_position
        level_error = np.where(by_depth, _MEASURED_LEVEL, _ASSUMED_LEVEL)
        # A wrong level moves a root along its ray.
        slide = sight * (level_error / (sight @ self.fixed_from_base[:3, 2]))[:, None]
        covariance = (
            per_pixel.transpose(0, 2, 1) @ in_pixels @ per_pixel
            + slide[:, :, None] * slide[:, None]
            + _MOUNT_ERROR**2 * np.eye(3)
        )
        metres = np.linalg.norm(per_pixel[:, 0], axis=1)
        traits = [(plant.score, plant.reach, plant.foliage, plant.spread) for plant in located]
        score, reach, foliage, spread = np.array(traits).reshape(-1, 4).T
        return Measurements(
            roots, covariance, score, reach * metres, foliage * metres**2, spread, rows, by_depth
        )

    def _level_under(self, rays: Floats) -> Floats:
        if not len(rays) or self.ground is None:
            return np.full(len(rays), np.nan)
        return self.ground.level_at(self.extrinsics.on_ground(rays)[:, :2])

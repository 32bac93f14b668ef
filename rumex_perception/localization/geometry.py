"""One frame's place in the world, and where on the ground its leaves expect their roots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.region import Window
from rumex_perception.localization.camera_model import CameraModel
from rumex_perception.localization.deprojection import FARTHEST, Extrinsics
from rumex_perception.localization.depth import Depth
from rumex_perception.localization.ground import GroundSamples
from rumex_perception.mapping import Observation, OdometryReading
from rumex_perception.plants import Plant
from rumex_perception.poses import Pose, transform_points
from rumex_perception.rosettes import Votes

# Standard deviations in metres: of the ground's level, and of the mount as a whole.
_LEVEL_ERROR, _MOUNT_ERROR = 0.04, 0.01
_PIXEL_STEPS = np.array([[0, 0], [1, 0], [0, 1]])
_CORNERS = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])  # counter-clockwise, seen from above
_INWARDS = np.array([1, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.2, 0])


@dataclass(frozen=True, eq=False)
class FrameGeometry:
    stamp: float  # seconds
    camera: CameraModel
    extrinsics: Extrinsics
    fixed_from_base: Pose  # the robot's pose at the stamp
    window: Window  # the part of the frame that the detector looked at
    depth: Depth | None = None
    # The pose in a frame that never jumps, if the fixed frame is another one that may.
    odom_from_base: Pose | None = None

    @cached_property
    def odometry(self) -> OdometryReading:
        lens = self.extrinsics.base_from_camera[:3, 3]
        return OdometryReading(self.stamp, self.fixed_from_base, self.odom_from_base, lens)

    @cached_property
    def camera_position(self) -> Floats:
        """In the fixed frame."""
        return transform_points(self.fixed_from_base, self.extrinsics.base_from_camera[:3, 3])

    @cached_property
    def footprint(self) -> Floats:
        """The window's corners on the ground, 4 x 3 in the fixed frame, counter-clockwise.

        A corner that shows the sky is moved towards the centre until it shows ground.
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
        return GroundSamples.of(self.depth, self.camera, self.extrinsics) if self.depth else None

    def on_ground(self, pixels: Floats) -> Floats:
        """Where pixels lie on the ground plane, in the base frame; NaN if they don't."""
        return self.extrinsics.on_ground(self.camera.rays(pixels))

    def observe(self, plants: Sequence[Plant]) -> Observation:
        """The votes of the plants' leaves on the ground, in the fixed frame.

        Depth at a root's own pixel is that of the leaves above it. So depth only bounds the level
        of the ground nearby, and the votes lie where their rays meet that level.
        """
        roots = np.reshape([plant.root for plant in plants], (-1, 2))
        rays = self.camera.rays((roots[:, None] + _PIXEL_STEPS).reshape(-1, 2)).reshape(-1, 3, 3)
        levels = self.ground_levels(rays[:, 0])
        points = self.extrinsics.on_ground(rays, levels[:, None])
        rows = np.flatnonzero(np.isfinite(points).all(axis=(1, 2)))
        points = transform_points(self.fixed_from_base, points[rows])

        votes = []
        for row, (root, right, below) in zip(rows.tolist(), points[..., :2], strict=True):
            per_pixel = np.column_stack([right - root, below - root])
            votes.append(plants[row].votes.transformed(per_pixel, root - per_pixel @ roots[row]))
        # A wrong level moves a root along its ray.
        sight = points[:, 0] - self.camera_position
        slide = sight * (_LEVEL_ERROR / (sight @ self.fixed_from_base[:3, 2]))[:, None]
        error = slide[:, :, None] * slide[:, None] + _MOUNT_ERROR**2 * np.eye(3)
        own = np.repeat(np.arange(len(rows)), [len(each) for each in votes])  # each vote's plant
        heights = points[own, 0, 2]
        return Observation(self.footprint, Votes.concatenate(votes), rows[own], heights, error[own])

    def ground_levels(self, rays: Floats) -> Floats:
        """The ground's height above the ground plane where each ray meets it."""
        if not len(rays) or self.ground is None:
            return np.zeros(len(rays))
        return self.ground.level_at(self.extrinsics.on_ground(rays)[:, :2])

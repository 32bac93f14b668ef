"""From pixels to metres: by aligned depth where it is valid, else on the ground plane."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.localization.camera_model import CameraModel
from rumex_perception.localization.depth import Depth
from rumex_perception.localization.faults import Fault
from rumex_perception.poses import transform_points

FARTHEST = 10.0  # metres; beyond, a ray only grazes the ground
_LEAST_DIP = 20.0  # degrees of the optical axis below the horizon
_LEAST_HEIGHT = 0.05  # metres of the lens above the ground


class DepthSource(IntEnum):
    NONE = 0
    DEPTH = 1
    GROUND_PLANE = 2


@dataclass(frozen=True, eq=False)
class Extrinsics:
    """Where the camera is on the robot, and so above the ground."""

    base_from_camera: Floats  # 4 x 4, from the optical frame to the base frame, whose z is up
    base_height: float  # of the base frame above the ground

    @property
    def height(self) -> float:
        """The height of the lens above the ground plane."""
        return float(self.base_from_camera[2, 3] + self.base_height)

    def depth_to(self, rays: Floats, level: Floats | float = 0.0) -> Floats:
        """The optical z at which rays come down to `level` above the ground plane, or NaN."""
        with np.errstate(divide="ignore", invalid="ignore"):
            z = (level - self.height) / (rays @ self.base_from_camera[2, :3])
        return np.where((z > 0) & (z < FARTHEST), z, np.nan)

    def on_ground(self, rays: Floats, level: Floats | float = 0.0) -> Floats:
        """Where rays come down to `level` above the ground plane, in the base frame."""
        return transform_points(self.base_from_camera, rays * self.depth_to(rays, level)[..., None])

    def check(self) -> Fault | None:
        """A fault if the camera can't see the ground, with the likeliest cause."""
        rises = self.base_from_camera[2, :3].tolist()  # how far each camera axis points up
        x_dip, _, dip = (-math.degrees(math.asin(max(-1, min(rise, 1)))) for rise in rises)
        if self.height < _LEAST_HEIGHT:
            cause = (
                f"its lens is at a height of {self.height:.2f} m. "
                "Check the mount's z, which points up, and base_height."
            )
        elif dip >= _LEAST_DIP:
            return None
        elif x_dip >= _LEAST_DIP:
            cause = (
                "its frame has x towards the ground, as a body frame has. "
                "Stamp the images with the optical frame, whose z is along the view."
            )
        elif dip <= -_LEAST_DIP:
            cause = (
                f"it looks {-dip:.0f} degrees above the horizon. Check the sign of the mount's "
                "pitch, where 90 looks straight down, and that images carry the optical frame."
            )
        else:
            cause = (
                f"it looks {dip:.1f} degrees below the horizon, and needs {_LEAST_DIP:.0f}. "
                "Give the mount's angles in degrees, not radians: a pitch of 90 is straight down."
            )
        text = f"The camera can't see the ground: {cause}"
        return Fault("location", "no ground in view", text, serious=True)


def deproject(
    pixels: Floats, camera: CameraModel, depth: Depth | None, extrinsics: Extrinsics | None
) -> tuple[Floats, Any]:
    """Points in the optical frame, NaN if unknown, and each one's DepthSource."""
    rays, unknown = camera.rays(pixels), np.full(len(pixels), np.nan)
    measured = depth.around(pixels) if depth else unknown
    assumed = extrinsics.depth_to(rays) if extrinsics and not extrinsics.check() else unknown
    has_depth = np.isfinite(measured)
    points = rays * np.where(has_depth, measured, assumed)[:, None]
    source = np.where(has_depth, DepthSource.DEPTH, DepthSource.GROUND_PLANE)
    return points, np.where(np.isfinite(points[:, 2]), source, DepthSource.NONE)

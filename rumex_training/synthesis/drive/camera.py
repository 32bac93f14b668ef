"""A camera on the robot, and what it sees from a pose of the robot: picture, leaves and depth.

Projection is OpenCV's own, so it shares no code with the deprojection that it checks.
"""

from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import cv2
import numpy as np

from rumex_perception.arrays import Bools, Floats, Raster, RgbImage, Size
from rumex_perception.leaves import BASE, TIP, Leaves
from rumex_perception.poses import (
    BODY_TO_OPTICAL,
    Pose,
    inverse,
    pose_from,
    quaternion_from,
    transform_points,
)
from rumex_training.synthesis.drive.pasture import Pasture, Turf
from rumex_training.synthesis.drive.route import BASE_HEIGHT

_AHEAD = 0.6  # metres from base_link to the lens
_MIDDLE = 5  # the keypoint in the middle of a blade


@dataclass(frozen=True)
class SimulatedCamera:
    """The default lens is about an L515's."""

    name: str = "camera_0"
    sideways: float = 0.0  # metres to the left of base_link
    height: float = 0.9  # metres from the ground to the lens
    tilt: float = 0.0  # degrees forward of straight down
    delay: float = 0.0  # seconds by which its frames follow the drive's times
    depth: bool = True
    size: Size = (320, 180)
    focal: float = 0.71  # as a share of the width
    off_centre: tuple[float, float] = (2.0, -3.0)  # pixels from half the size to cx and cy
    distortion: tuple[float, ...] = (0.16, -0.49, 0.001, -0.001, 0.44)

    @property
    def optical_frame(self) -> str:
        return f"{self.name}_color_optical_frame"

    @cached_property
    def mount(self) -> Pose:
        """From the optical frame to base_link. The top of the picture is ahead."""
        place = _AHEAD, self.sideways, self.height - BASE_HEIGHT
        body = pose_from(place, quaternion_from(0, np.radians(90 - self.tilt), 0))
        return body @ pose_from((0, 0, 0), BODY_TO_OPTICAL)

    @property
    def info(self) -> SimpleNamespace:
        """The fields of a CameraInfo."""
        return SimpleNamespace(
            width=self.size[0],
            height=self.size[1],
            k=self._intrinsics.ravel().tolist(),
            d=list(self.distortion),
            distortion_model="plumb_bob",
            binning_x=0,
            binning_y=0,
            roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
        )

    def project(self, points: Floats) -> Floats:
        """From the optical frame to pixels, of which the first has its centre at 0.5."""
        if not points.size:
            return points[..., :2]
        flat, still = np.ascontiguousarray(points, float).reshape(-1, 3), np.zeros(3)
        pixels = cv2.projectPoints(flat, still, still, self._intrinsics, np.array(self.distortion))
        return pixels[0].reshape(*points.shape[:-1], 2) + 0.5

    def picture(self, turf: Turf, base: Pose) -> RgbImage:
        to_pixels = base[:2] * turf.pixels_a_metre
        to_pixels[:, 3] -= np.multiply(turf.corner, turf.pixels_a_metre) + 0.5
        columns, rows = cv2.split(cv2.transform(self._on_ground, to_pixels))
        return cv2.remap(turf.picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def keypoints(self, pasture: Pasture, base: Pose) -> Floats:
        """The keypoints of the leaves whose middle is in view, in the optical frame."""
        points, in_view = self._look_at(pasture, base)
        return points[in_view]

    def leaves(self, pasture: Pasture, base: Pose) -> Leaves:
        """What a perfect detector would find."""
        points, in_view = self._look_at(pasture, base)
        score = np.broadcast_to(pasture.leaf_score, len(points))[in_view]
        lines = self.project(points[in_view])
        blades = lines[:, TIP] - lines[:, BASE]
        center, length = lines[:, BASE] + blades / 2, np.linalg.norm(blades, axis=1)
        angle = np.arctan2(blades[:, 1], blades[:, 0])
        has_stem = (lines[:, 0] != lines[:, BASE]).any(axis=1)
        return Leaves(score, center, length, 0.4 * length, angle, lines, has_stem)

    def depth_image(
        self, keypoints: Floats, sward_height: float, rng: np.random.Generator
    ) -> Raster:
        """Millimetres, with 3 mm of noise and a fifth of the pixels lost."""
        sward_top = self.ground_depth * (1 - sward_height / self.height)
        metres = sward_top.copy()
        for line in keypoints:
            vein = np.linspace(line[BASE], line[TIP], 12)
            radius = round(0.02 * self._intrinsics[0, 0] / vein[0, 2])
            for pixel, z in zip(self.project(vein).astype(int).tolist(), vein[:, 2], strict=True):
                cv2.circle(metres, pixel, radius, z, cv2.FILLED)
        if sward_height:  # it hides the leaves that are lower
            metres = np.minimum(metres, sward_top)
        noisy = metres * 1000 + rng.normal(0, 3, metres.shape)
        return (noisy.round() * (rng.random(metres.shape) > 0.2)).astype(np.uint16)

    @cached_property
    def ground_depth(self) -> Floats:
        """Each pixel's z in the optical frame, over bare ground."""
        return -self.height / (self._rays @ self.mount[2, :3])

    def _look_at(self, pasture: Pasture, base: Pose) -> tuple[Floats, Bools]:
        points = transform_points(inverse(base @ self.mount), pasture.leaves)
        middles = points[:, _MIDDLE]
        # Far from the axis, distortion can fold a point back into the picture.
        near_axis = np.linalg.norm(middles[:, :2], axis=1) < middles[:, 2]
        pixels = self.project(middles)
        return points, near_axis & ((pixels > 0) & (pixels < self.size)).all(axis=1)

    @cached_property
    def _intrinsics(self) -> Floats:
        focal, (x, y) = self.focal * self.size[0], np.divide(self.size, 2) + self.off_centre
        return np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])

    @cached_property
    def _rays(self) -> Floats:
        """Height x width x 3, with z = 1."""
        pixels = np.indices(self.size, float).T.reshape(-1, 1, 2).copy()
        flat = cv2.undistortPoints(pixels, self._intrinsics, np.array(self.distortion))
        return np.dstack([flat.reshape(*self.size[::-1], 2), np.ones(self.size[::-1])])

    @cached_property
    def _on_ground(self) -> Floats:
        """Where each pixel's ray meets the ground, in the base frame."""
        points = self._rays * self.ground_depth[..., None]
        return transform_points(self.mount, points).astype(np.float32)

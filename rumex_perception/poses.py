"""The one pose type: a rigid transform as a 4 x 4 matrix, or a stack of them.

A pose named `a_from_b` takes points from frame b to frame a.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rumex_perception.arrays import Floats

Pose: TypeAlias = Floats


def pose_from(translation: ArrayLike, quaternion: ArrayLike) -> Pose:
    """The quaternion is x, y, z, w, of any length. Rows of both give a stack of poses."""
    x, y, z, w = np.asarray(quaternion, float).T
    s = 2 / (x * x + y * y + z * z + w * w)
    columns = [
        [1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)],
        [s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)],
        [s * (x * z + y * w), s * (y * z - x * w), 1 - s * (x * x + y * y)],
    ]
    pose = np.zeros((*np.shape(x), 4, 4))
    pose[..., :3, :3], pose[..., :3, 3], pose[..., 3, 3] = np.array(columns).T, translation, 1
    return pose


def pose_of(transform: Any) -> Pose:
    """`transform` has the fields of a geometry_msgs/Transform."""
    shift, turn = transform.translation, transform.rotation
    return pose_from((shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w))


def level_pose(position: ArrayLike, heading: ArrayLike) -> Pose:
    """A pose without roll or pitch. Rows of positions and headings give a stack of poses."""
    cos, sin = np.cos(heading), np.sin(heading)
    pose = np.zeros((*cos.shape, 4, 4))
    pose[..., 0, 0], pose[..., 0, 1], pose[..., 1, 0], pose[..., 1, 1] = cos, -sin, sin, cos
    pose[..., 2, 2], pose[..., 3, 3], pose[..., :3, 3] = 1, 1, position
    return pose


def heading_of(pose: Pose) -> Any:
    """The angle of the pose's x axis, counter-clockwise seen from above."""
    return np.arctan2(pose[..., 1, 0], pose[..., 0, 0])


def levelled(pose: Pose) -> Pose:
    """The same position and heading, without roll or pitch."""
    return level_pose(pose[..., :3, 3], heading_of(pose))


def inverse(pose: Pose) -> Pose:
    inverted = np.array(pose, float)
    inverted[..., :3, :3] = np.swapaxes(pose[..., :3, :3], -1, -2)
    inverted[..., :3, 3:] = -inverted[..., :3, :3] @ pose[..., :3, 3:]
    return inverted


def transform_points(pose: Pose, points: Floats) -> Floats:
    """Moves any array of 3D points by one pose."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def quaternion_from(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    """Rotates about the parent's x, then y, then z, as in URDF."""
    halves = np.array([roll, pitch, yaw]) / 2
    (cr, cp, cy), (sr, sp, sy) = np.cos(halves).tolist(), np.sin(halves).tolist()
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


# A camera's body frame has x along the view and z up; its optical frame has z along it and y down.
BODY_TO_OPTICAL = quaternion_from(-np.pi / 2, 0, -np.pi / 2)

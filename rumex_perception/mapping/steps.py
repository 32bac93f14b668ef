"""The robot's step from one pose to the next.

A step is (forward, left, up, turn) in metres and radians, in the robot's axes halfway through it,
so that at a steady speed it grows in proportion to time. Roll and pitch are left out.
"""

import math

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.poses import Pose, heading_of, level_pose

_TURN_RADIUS = 0.3  # metres from the middle of a picture at which its rotation is measured


def step_between(before: Pose, after: Pose) -> Floats:
    start = float(heading_of(before))
    turn = math.remainder(heading_of(after) - start, math.tau)
    x, y, z = (after[:3, 3] - before[:3, 3]).tolist()
    cos, sin = math.cos(start + turn / 2), math.sin(start + turn / 2)
    return np.array([cos * x + sin * y, cos * y - sin * x, z, turn])


def pose_after(before: Pose, step: Floats) -> Pose:
    start, (forward, left, up, turn) = float(heading_of(before)), step.tolist()
    cos, sin = math.cos(start + turn / 2), math.sin(start + turn / 2)
    shift = cos * forward - sin * left, sin * forward + cos * left, up
    return level_pose(before[:3, 3] + shift, start + turn)


def ground_shift(step: Floats, camera_position: Floats) -> Floats:
    """How far a step moves the ground under a camera, in metres, so that turns compare with shifts.

    `camera_position` is in the base frame.
    """
    (forward, left, up, turn), (x, y) = step.tolist(), camera_position[:2].tolist()
    return np.array([forward - y * turn, left + x * turn, up, _TURN_RADIUS * turn])


def length_of(shift: Floats) -> float:
    return math.hypot(*shift.tolist())

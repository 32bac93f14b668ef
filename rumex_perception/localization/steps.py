"""The robot's step from one frame to the next, as its pose reports it and as the picture shows it.

A step is (forward, left, up, turn) in metres and radians, in the robot's axes halfway through it,
so that at a steady speed it grows in proportion to time. Roll and pitch are left out.
"""

import math

import cv2
import numpy as np

from rumex_perception.arrays import Floats, Raster
from rumex_perception.leaves import axes_along
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.poses import pose_from, quaternion_from

_FEWEST_POINTS = 8
_AGREEING = 0.6  # the share of the points that must move as one
_FLOW_ERROR = 0.004  # metres
_PARALLAX = 0.15  # of a point's shift: grass and leaves are nearer than the ground, and move more


def step_between(before: Floats, after: Floats) -> Floats:
    turn = (_heading(after) - _heading(before) + np.pi) % (2 * np.pi) - np.pi
    (x, y, z), heading = (after[:3, 3] - before[:3, 3]).tolist(), _heading(before) + turn / 2
    cos, sin = math.cos(heading), math.sin(heading)
    return np.array([cos * x + sin * y, cos * y - sin * x, z, turn])


def jump_between(before: Floats, after: Floats, step: Floats) -> Floats:
    """How the fixed frame's contents moved, 4 x 4, if the robot really made `step`."""
    heading = _heading(before)
    shift = [*step[:2] @ axes_along(heading + step[3] / 2), step[2]]
    reached = _level_pose(before[:3, 3] + shift, heading + step[3])
    return _level_pose(after[:3, 3], _heading(after)) @ np.linalg.inv(reached)


def visual_step(
    before: FrameGeometry, after: FrameGeometry, flow: tuple[Floats, Floats]
) -> Floats | None:
    """Visual odometry on the ground plane. None unless most of the picture moves as one."""
    starts, ends = before.on_ground(flow[0])[:, :2], after.on_ground(flow[1])[:, :2]
    on_ground = np.isfinite(starts + ends).all(axis=1)
    starts, ends = starts[on_ground], ends[on_ground]
    if len(starts) < _FEWEST_POINTS:
        return None
    shift = float(np.median(np.linalg.norm(starts - ends, axis=1)))
    tolerance = _FLOW_ERROR + min(_PARALLAX * shift, 0.015)
    fit, inliers = cv2.estimateAffinePartial2D(
        ends, starts, ransacReprojThreshold=tolerance, maxIters=50
    )
    if fit is None or inliers.sum() < max(_AGREEING * len(starts), _FEWEST_POINTS):
        return None
    agreeing, turn = inliers.ravel() > 0, _heading(fit)
    origin = starts[agreeing].mean(axis=0) - ends[agreeing].mean(axis=0) @ axes_along(turn)
    return np.array([*axes_along(turn / 2) @ origin, 0, turn])


def _heading(pose: Raster) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


def _level_pose(position: Floats, heading: float) -> Floats:
    return pose_from(position.tolist(), quaternion_from(0, 0, heading))

"""The robot's path over the ground, seen from above."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rumex_perception.arrays import Bools, Floats
from rumex_perception.poses import Pose, heading_of, level_pose

_TOP_SPEED, _TOP_TURN_RATE = 6.0, 6.0  # m/s and rad/s; a faster step is a jump of odometry
_SMALLEST_JUMP = 0.2  # metres or radians


@dataclass(frozen=True, eq=False)
class Trajectory:
    stamps: Floats
    position: Floats  # N x 2
    heading: Floats  # unwrapped, so that it can be interpolated
    deviation: Floats  # the position's standard deviation, in metres

    @cached_property
    def distance(self) -> Floats:
        """Metres driven up to each stamp."""
        return np.r_[0, np.linalg.norm(np.diff(self.position, axis=0), axis=1).cumsum()]

    @cached_property
    def _columns(self) -> Floats:
        """x and y as contiguous rows, which np.interp would otherwise copy at every call."""
        return np.ascontiguousarray(self.position.T)

    def interpolate(self, values: Floats, stamps: ArrayLike) -> Floats:
        """`values` has one number for each of the trajectory's own stamps."""
        return np.interp(np.asarray(stamps), self.stamps, values)

    def pose_at(self, stamps: ArrayLike) -> Pose:
        """The robot's level pose at height 0. An array of stamps gives a stack of poses."""
        x, y = (self.interpolate(column, stamps) for column in self._columns)
        position = np.stack([x, y, np.zeros_like(x)], axis=-1)
        return level_pose(position, self.interpolate(self.heading, stamps))


@dataclass(frozen=True, eq=False)
class Odometry(Trajectory):
    """Wheel odometry with its jumps, such as resets, taken out, so that the path is continuous."""

    jumped: Bools  # for each step from one stamp to the next

    @classmethod
    def of(cls, stamps: Floats, poses: Pose, drift: float) -> Odometry:
        """`drift` is the position's standard deviation as a share of the distance driven."""
        position, reported_heading = poses[:, :2, 3], np.unwrap(heading_of(poses))
        steps, turns = np.diff(position, axis=0), np.diff(reported_heading)
        seconds = np.diff(stamps)
        jumped = np.linalg.norm(steps, axis=1) > _SMALLEST_JUMP + _TOP_SPEED * seconds
        jumped |= np.abs(turns) > _SMALLEST_JUMP + _TOP_TURN_RATE * seconds
        steps[jumped], turns[jumped] = 0, 0
        heading = np.r_[reported_heading[0], turns].cumsum()
        steps = rotated(steps, (heading - reported_heading)[:-1])
        position = np.vstack([position[0], steps]).cumsum(axis=0)
        distance = np.r_[0, np.linalg.norm(steps, axis=1).cumsum()]
        return cls(stamps, position, heading, drift * distance, jumped)


def rotated(vectors: Floats, angles: Floats) -> Floats:
    """Turns each of N x 2 vectors counter-clockwise by its own angle."""
    return np.einsum("nij,nj->ni", level_pose(0, angles)[:, :2, :2], vectors)

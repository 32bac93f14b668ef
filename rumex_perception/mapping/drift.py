"""How uncertain odometry has become between any two moments of a drive.

An error of odometry shifts and rotates everything that was seen before it. That is a twist: x, y
and an angle about the map's origin. Twists add up along the drive, so the drift between two
moments is the difference of two running totals, however long ago they were.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.mapping.steps import step_between
from rumex_perception.poses import Pose

# Each is a multiple of the setting `odometry_drift`.
_CURVATURE = 0.5  # radians a metre; a real Husky's wheels bend its track by up to 0.015
_NOISE_PER_METRE = np.array([0.5, 0.5, 1 / 6])  # x, y and heading, after one metre
_NOISE_PER_RADIAN = np.array([1, 1, 2 / 3])  # and after one radian of skid steering


class DriftTotals(NamedTuple):
    """Running totals, each 3 x 3. They may be stacked, with one for each plant."""

    # The twist from one standard deviation of each steady error: of distances, of curvature and of
    # turns. Driving back along the same track undoes these.
    systematic: Floats
    random: Floats  # the covariance of the twist from slip and bumps, which only grows

    @classmethod
    def zero(cls) -> DriftTotals:
        return cls(np.zeros((3, 3)), np.zeros((3, 3)))

    def after_step(self, before: Pose, after: Pose, odometry_drift: float) -> DriftTotals:
        forward, left, _, turn = step_between(before, after)
        x, y = after[:2, 3] - before[:2, 3]
        errors = odometry_drift * np.array([[x, 0, 0], [y, 0, 0], [0, _CURVATURE * forward, turn]])
        middle = (before[:2, 3] + after[:2, 3]) / 2
        variances = _NOISE_PER_METRE**2 * np.hypot(forward, left) + _NOISE_PER_RADIAN**2 * abs(turn)
        noisier = self.after_guess(middle, odometry_drift * np.sqrt(variances))
        return DriftTotals(self.systematic + _twist_about(middle) @ errors, noisier.random)

    def after_guess(self, position: Floats, standard_deviations: Floats) -> DriftTotals:
        """Adds a random error of x, y and heading, made while the robot was at `position`."""
        twists = _twist_about(position) * standard_deviations
        return DriftTotals(self.systematic, self.random + twists @ twists.T)

    def covariance_since(self, earlier: DriftTotals, places: Floats) -> Floats:
        """The 2 x 2 covariance that drift has added to places which were seen at `earlier`."""
        steady = self.systematic - earlier.systematic
        twist = steady @ np.swapaxes(steady, -1, -2) + self.random - earlier.random
        jacobian = displacement_by_twist(places)
        return jacobian @ twist @ np.swapaxes(jacobian, -1, -2)


def displacement_by_twist(places: Floats) -> Floats:
    """For each place, the 2 x 3 matrix from a small twist to how far that place moves."""
    jacobian = np.zeros((*places.shape[:-1], 2, 3))
    jacobian[..., 0, 0] = jacobian[..., 1, 1] = 1
    jacobian[..., 0, 2], jacobian[..., 1, 2] = -places[..., 1], places[..., 0]
    return jacobian


def _twist_about(position: Floats) -> Floats:
    """Turns a shift and a rotation about `position` into the same twist about the origin."""
    return np.array([[1, 0, position[1]], [0, 1, -position[0]], [0, 0, 1]])

"""Places odometry on the earth: a pose graph along the track, solved by Gauss-Newton.

Odometry is smooth but drifts. Fixes don't drift, but are noisy, drop out and include outliers.
Each node of the graph holds a pose and odometry's slowly changing errors of scale, of curvature
and of turning. Those errors are estimated where there are fixes, and correct odometry in the gaps.
Each receiver has a calibration: an offset of its clock, and one of its antenna along x and y.

Within this module a position is the complex number x + iy, so that a rotation is a product.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rumex_perception.arrays import Floats
from rumex_perception.recordings.drive import Odometry
from rumex_perception.survey.gnss.fixes import MEDIAN_MISS, Fixes, running_median
from rumex_perception.survey.gnss.normal_equations import NormalEquations

_Complex: TypeAlias = NDArray[np.complexfloating[Any, Any]]

_X, _Y, _HEADING, _SCALE, _CURVATURE, _TURNING = range(6)
_STATES = 6
_NODE_SPACING = 0.25  # metres; turning a radian or waiting a minute counts as driving a metre
# The standard deviation that each state gains in a metre driven, a radian turned, and a second.
_NOISE = np.array(
    [
        [0.015, 0.015, 0.005, 0.002, 0.001, 0.002],
        [0.030, 0.030, 0.020, 0.002, 0.001, 0.010],
        [0.001, 0.001, 0.002, 1e-04, 1e-04, 1e-04],
    ]
)
# The prior standard deviations of the errors of scale, of curvature (rad/m) and of turning.
_ERRORS_AT_START = np.array([0.1, 0.05, 0.3])
_JUMP = 3.0  # the pose's standard deviation across a jump of odometry, in metres and radians
_FIX_PERIOD = 0.5  # seconds; fixes within this time share their errors, and so count as one
# Graduated non-convexity: each iteration's lower limit on a fix's standard deviation, in metres.
# It keeps a good fix from being taken for an outlier merely because the first guess is off.
_FLOORS = (2, 1, 0.5, 0.25, 0.12, 0.06, 0.03, 0, 0, 0, 0)
_CAUCHY = 3.0  # the scale of the Cauchy loss, in standard deviations
_CLOCK_DEVIATION = 0.15  # seconds; the prior of a clock's offset, which covers a driver's delay
_MOMENT = 0.1  # seconds either side of a stamp, over which its velocity is taken
_HELD = 1e-4  # the prior standard deviation that holds a parameter at zero
_SCATTER_WINDOW = 21  # seconds over which the fixes' residuals give their scatter


class PoseGraph:
    """`calibration` has a row for each receiver: seconds to add to its stamps, and metres to add
    to its antenna's x and y."""

    def __init__(self, odometry: Odometry, receivers: Sequence[Fixes], slips: Floats) -> None:
        """`slips` has, for each fix of the first receiver, the metres that the wheels just lost."""
        self.odometry, self.receivers = odometry, receivers
        nodes = _nodes(odometry)
        self.stamps = odometry.stamps[nodes]
        self.position, self.heading = _complex(odometry.position[nodes]), odometry.heading[nodes]
        self.turns = np.diff(self.heading)
        self.steps = np.diff(self.position) * np.exp(-1j * (self.heading[:-1] + self.turns / 2))
        amounts = np.column_stack([np.abs(self.steps), np.abs(self.turns), np.diff(self.stamps)])
        self.noise = np.sqrt(amounts @ _NOISE**2)
        self.noise[odometry.jumped[nodes[:-1]], :_SCALE] = _JUMP
        edges = np.searchsorted(self.stamps, receivers[0].stamps).clip(1, len(self.steps)) - 1
        np.maximum.at(self.noise[:, _X], edges, slips)
        np.maximum.at(self.noise[:, _Y], edges, slips)
        self.calibration = np.zeros((len(receivers), 3))
        self.state = self._first_guess()

    def solve(self) -> Floats:
        """Returns the calibration's covariance."""
        levers = [max(fixes.lever_deviation, _HELD) for fixes in self.receivers]
        prior = np.array([(_CLOCK_DEVIATION, lever, lever) for lever in levers])
        for floor in _FLOORS:
            covariance = self._step(floor, prior)
        # Most clocks are right, so an offset that may be the estimate's own noise is dropped.
        doubtful = self.calibration[:, 0] ** 2 < 2 * covariance.diagonal()[::3]
        if doubtful.any():
            prior[doubtful, 0] = _HELD
            for _ in range(2):
                self._step(0, prior)
        return covariance

    def _first_guess(self) -> Floats:
        """Dead reckoning, with rough headings and shifted onto the fixes of the first receiver."""
        fixes = self.receivers[0]
        heading = self.heading + fixes.heading_offsets(self.odometry, self.stamps)
        position = np.r_[0, self.steps * np.exp(1j * (heading[:-1] + heading[1:]) / 2)].cumsum()
        state = np.zeros((len(position), _STATES))
        state[:, :_SCALE] = np.column_stack([position.real, position.imag, heading])
        shifts = _complex(running_median(-self.fix_errors(state, 0)[1]))
        state[:, :_HEADING] += _pairs(np.interp(self.stamps, fixes.stamps, shifts))
        return state

    def _step(self, floor: float, prior: Floats) -> Floats:
        """One step of iteratively reweighted least squares."""
        state = self.state
        system = NormalEquations(len(state), _STATES, self.calibration.ravel(), prior.ravel())
        errors, jacobian = self.odometry_errors(state)
        slipping = np.linalg.norm(errors[:, :_SCALE], axis=1)
        weights = np.ones_like(errors)
        weights[:, :_SCALE] = _cauchy(slipping)[:, None]
        system.add(np.arange(len(errors)), jacobian, errors, weights)

        for number, fixes in enumerate(self.receivers):
            anchor, misses, jacobian, by_calibration = self.fix_errors(state, number)
            deviation = np.maximum(fixes.deviation, scatter(fixes.stamps, misses)).clip(floor)
            shares = (np.diff(fixes.stamps, prepend=-np.inf) / _FIX_PERIOD).clip(0.02, 1)
            weight = shares * _cauchy(np.hypot(*misses.T) / deviation) / deviation**2
            by_shared = np.zeros((len(misses), 2, self.calibration.size))
            by_shared[..., 3 * number : 3 * number + 3] = by_calibration
            system.add(anchor, jacobian, misses, weight[:, None], by_shared)

        at_start = np.eye(_STATES)[None, _SCALE:]
        system.add(np.zeros(1, int), at_start, state[:1, _SCALE:], _ERRORS_AT_START[None] ** -2)
        by_node, shared, covariance = system.solve()
        self.state, self.calibration = state + by_node, self.calibration + shared.reshape(-1, 3)
        return covariance

    def odometry_errors(self, state: Floats) -> tuple[Floats, Floats]:
        """Each step's whitened residuals, and their Jacobian by the nodes at its two ends."""
        before, errors = state[:-1], np.diff(state, axis=0)
        along = self.steps * np.exp(1j * (before[:, _HEADING] + errors[:, _HEADING] / 2))
        moved = along * (1 + before[:, _SCALE])
        errors[:, :_HEADING] -= _pairs(moved)
        errors[:, _HEADING] -= self.turns * (1 + before[:, _TURNING])
        errors[:, _HEADING] -= self.steps.real * before[:, _CURVATURE]

        jacobian = np.tile(np.hstack([-np.eye(_STATES), np.eye(_STATES)]), (len(errors), 1, 1))
        for column in _HEADING, _STATES + _HEADING:
            jacobian[:, :_HEADING, column] = _pairs(-0.5j * moved)
        jacobian[:, :_HEADING, _SCALE] = _pairs(-along)
        jacobian[:, _HEADING, _CURVATURE] = -self.steps.real
        jacobian[:, _HEADING, _TURNING] = -self.turns
        return errors / self.noise, jacobian / self.noise[..., None]

    def fix_errors(self, state: Floats, receiver: int) -> tuple[Any, Floats, Floats, Floats]:
        """Each fix's node and residual, and the Jacobians by that node and by the calibration.

        A fix constrains the node before it, through the lever arm that odometry gives.
        """
        fixes, (late, *shift) = self.receivers[receiver], self.calibration[receiver]
        odometry, stamps = self.odometry, fixes.stamps + late
        antenna = _complex(fixes.robot_from_antenna[:, :2, 3] + shift)

        def reckoned(at: Floats) -> _Complex:
            robot = np.interp(at, odometry.stamps, _complex(odometry.position))
            return robot + antenna * np.exp(1j * odometry.interpolate(odometry.heading, at))

        anchor = (np.searchsorted(self.stamps, stamps, "right") - 1).clip(0)
        nodes = state[anchor]
        to_map = np.exp(1j * (nodes[:, _HEADING] - self.heading[anchor]))
        levers = (reckoned(stamps) - self.position[anchor]) * to_map
        by_node = np.zeros((len(stamps), 2, _SCALE))
        by_node[:, :, :_HEADING], by_node[:, :, _HEADING] = np.eye(2), _pairs(1j * levers)
        # Near an end of the odometry, the velocity is taken from within it.
        within = stamps.clip(odometry.stamps[0] + _MOMENT, odometry.stamps[-1] - _MOMENT)
        velocity = (reckoned(within + _MOMENT) - reckoned(within - _MOMENT)) / (2 * _MOMENT)
        ahead = np.exp(1j * odometry.interpolate(odometry.heading, stamps))
        columns = [_pairs(each * to_map) for each in (velocity, ahead, 1j * ahead)]
        misses = _pairs(_complex(nodes) + levers) - fixes.position
        misses += columns[0] * (stamps - stamps.clip(*odometry.stamps[[0, -1]]))[:, None]
        return anchor, misses, by_node, np.stack(columns, axis=-1)

    def keeps_scale(self) -> bool:
        """Fixes that stand still, such as a base station's, would shrink the track to a point."""
        placed, driven = np.abs(np.diff(_complex(self.state))), np.abs(self.steps)
        return bool(driven[placed < driven / 2].sum() < driven.sum() / 2)

    def poses(self) -> tuple[Floats, Floats]:
        """Odometry's positions and headings, each corrected as the nodes around it were."""
        odometry, state = self.odometry, self.state

        def between(values: Any) -> Any:
            return np.interp(odometry.stamps, self.stamps, values)

        turn = between(state[:, _HEADING] - self.heading)
        off_chord = (_complex(odometry.position) - between(self.position)) * np.exp(1j * turn)
        return _pairs(between(_complex(state)) + off_chord), odometry.heading + turn


def scatter(stamps: Floats, misses: Floats) -> Floats:
    """The standard deviation along one axis that the residuals around each stamp show."""
    _, each_second, second = np.unique(stamps // 1, return_index=True, return_inverse=True)
    sizes = np.hypot(*misses[each_second].T)[:, None]
    return running_median(sizes, _SCATTER_WINDOW)[second, 0] / MEDIAN_MISS


def _nodes(odometry: Odometry) -> Any:
    """The rows of the odometry that become nodes: evenly spaced, and on both sides of a jump."""
    turned = np.r_[0, np.abs(np.diff(odometry.heading)).cumsum()]
    progress = odometry.distance + turned + (odometry.stamps - odometry.stamps[0]) / 60
    even = np.unique(progress // _NODE_SPACING, return_index=True)[1]
    jumps = np.flatnonzero(odometry.jumped)
    return np.unique(np.r_[even, jumps, jumps + 1, len(progress) - 1])


def _cauchy(residuals: Floats) -> Floats:
    """The weights of residuals that are given in standard deviations."""
    return 1 / (1 + (residuals / _CAUCHY) ** 2)


def _complex(rows: Floats) -> _Complex:
    return rows[:, _X] + 1j * rows[:, _Y]


def _pairs(positions: _Complex) -> Floats:
    return np.column_stack([positions.real, positions.imag])

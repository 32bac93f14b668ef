"""Places odometry on the earth: a pose graph along the track, solved by Gauss-Newton.

Odometry is smooth but drifts. Fixes don't drift, but are noisy, drop out and include outliers.
Each node of the graph holds a pose and odometry's slowly changing errors of scale, of curvature
and of turning. Those errors are estimated where there are fixes, and correct odometry in the gaps.

Within this module a position is the complex number x + iy, so that a rotation is a product.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solveh_banded

from rumex_perception.arrays import Bools, Floats
from rumex_perception.recordings.drive import Odometry, Trajectory
from rumex_perception.survey.gnss.fixes import OUTLIER, Fixes, NotPlaced, running_median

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
_LEAST_SHARE = 0.3  # at least this share of the fixes must agree with the track
_DISAGREE = "its fixes and its odometry disagree. Check both, and their clocks"


@dataclass(frozen=True, eq=False)
class Placement:
    trajectory: Trajectory
    used: Bools  # which of the fixes agree with it


def georeference(odometry: Odometry, fixes: Fixes, drift: float) -> Placement:
    """`drift` is odometry's standard deviation as a share of the distance driven."""
    sound = ~fixes.excursions(odometry)
    if sound.mean() < _LEAST_SHARE:
        raise NotPlaced(_DISAGREE)
    graph = _PoseGraph(odometry, fixes[sound])
    state = graph.first_guess()
    for floor in _FLOORS:
        state = state + graph.step(state, floor)
    placed = Trajectory(odometry.stamps, *graph.poses(state), odometry.deviation)
    misses = np.linalg.norm(fixes.predicted_by(placed) - fixes.position, axis=1)
    used = misses < OUTLIER * fixes.deviation
    if used.mean() < _LEAST_SHARE or not graph.keeps_scale(state):
        raise NotPlaced(_DISAGREE)
    deviation = _deviations(odometry, fixes[used], drift)
    return Placement(replace(placed, deviation=deviation), used)


class _PoseGraph:
    def __init__(self, odometry: Odometry, fixes: Fixes) -> None:
        self.odometry, self.fixes = odometry, fixes
        nodes = _nodes(odometry)
        self.stamps = odometry.stamps[nodes]
        self.position, self.heading = _complex(odometry.position[nodes]), odometry.heading[nodes]
        self.turns = np.diff(self.heading)
        self.steps = np.diff(self.position) * np.exp(-1j * (self.heading[:-1] + self.turns / 2))
        amounts = np.column_stack([np.abs(self.steps), np.abs(self.turns), np.diff(self.stamps)])
        self.noise = np.sqrt(amounts @ _NOISE**2)
        self.noise[odometry.jumped[nodes[:-1]], :_SCALE] = _JUMP

        # Each fix constrains the node before it, through the lever arm that odometry gives.
        self.measured = _complex(fixes.position)
        self.anchor = (np.searchsorted(self.stamps, fixes.stamps, "right") - 1).clip(0)
        from_node = _complex(fixes.predicted_by(odometry)) - self.position[self.anchor]
        self.levers = from_node * np.exp(-1j * self.heading[self.anchor])
        self.shares = (np.diff(fixes.stamps, prepend=-np.inf) / _FIX_PERIOD).clip(0.02, 1)

    def first_guess(self) -> Floats:
        """Dead reckoning, with rough headings and shifted onto the fixes."""
        fixes = self.fixes
        heading = self.heading + fixes.heading_offsets(self.odometry, self.stamps)
        position = np.r_[0, self.steps * np.exp(1j * (heading[:-1] + heading[1:]) / 2)].cumsum()
        reckoned = position[self.anchor] + self.levers * np.exp(1j * heading[self.anchor])
        shifts = _complex(running_median(_pairs(self.measured - reckoned)))
        position += np.interp(self.stamps, fixes.stamps, shifts)
        state = np.zeros((len(position), _STATES))
        state[:, :_SCALE] = np.column_stack([position.real, position.imag, heading])
        return state

    def step(self, state: Floats, floor: float) -> Floats:
        """One step of iteratively reweighted least squares. The normal equations are banded."""
        system = _NormalEquations(len(state))
        errors, jacobian = self.odometry_errors(state)
        slipping = np.linalg.norm(errors[:, :_SCALE], axis=1)
        weights = np.ones_like(errors)
        weights[:, :_SCALE] = _cauchy(slipping)[:, None]
        system.add(np.arange(len(errors)), jacobian, errors, weights)

        misses, by_heading = self.fix_errors(state)
        deviation = np.maximum(self.fixes.deviation, floor)
        weight = self.shares * _cauchy(np.abs(misses) / deviation) / deviation**2
        jacobian = np.zeros((len(misses), 2, _SCALE))
        jacobian[:, :, :_HEADING], jacobian[:, :, _HEADING] = np.eye(2), _pairs(by_heading)
        system.add(self.anchor, jacobian, _pairs(misses), weight[:, None])

        at_start = np.eye(_STATES)[None, _SCALE:]
        system.add(np.zeros(1, int), at_start, state[:1, _SCALE:], _ERRORS_AT_START[None] ** -2)
        return system.solve()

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

    def fix_errors(self, state: Floats) -> tuple[_Complex, _Complex]:
        """Each fix's residual in metres, and its derivative by the heading of the fix's node."""
        nodes = state[self.anchor]
        levers = self.levers * np.exp(1j * nodes[:, _HEADING])
        return _complex(nodes) + levers - self.measured, 1j * levers

    def keeps_scale(self, state: Floats) -> bool:
        """Fixes that stand still, such as a base station's, would shrink the track to a point."""
        placed, driven = np.abs(np.diff(_complex(state))), np.abs(self.steps)
        return bool(driven[placed < driven / 2].sum() < driven.sum() / 2)

    def poses(self, state: Floats) -> tuple[Floats, Floats]:
        """Odometry's positions and headings, each corrected as the nodes around it were."""
        odometry = self.odometry

        def between(values: Any) -> Any:
            return np.interp(odometry.stamps, self.stamps, values)

        turn = between(state[:, _HEADING] - self.heading)
        off_chord = (_complex(odometry.position) - between(self.position)) * np.exp(1j * turn)
        return _pairs(between(_complex(state)) + off_chord), odometry.heading + turn


class _NormalEquations:
    def __init__(self, nodes: int) -> None:
        self._bands = np.zeros((2 * _STATES, nodes * _STATES))  # LAPACK's lower band storage
        self._bands[0] = 1e-6  # damping, for the states that no term constrains
        self._gradient = np.zeros(nodes * _STATES)

    def add(self, nodes: Any, jacobian: Floats, errors: Floats, weights: Floats) -> None:
        """Each term's Jacobian has its first column at the first state of its node."""
        width, size = jacobian.shape[2], len(self._gradient)
        for column in range(width):
            place, weighted = nodes * _STATES + column, jacobian[:, :, column] * weights
            self._gradient += np.bincount(place, (weighted * errors).sum(axis=1), size)
            products = np.einsum("ne,nec->cn", weighted, jacobian[:, :, column:])
            for band, values in enumerate(products):
                self._bands[band] += np.bincount(place, values, size)

    def solve(self) -> Floats:
        return solveh_banded(self._bands, -self._gradient, lower=True).reshape(-1, _STATES)


def _nodes(odometry: Odometry) -> Any:
    """The rows of the odometry that become nodes: evenly spaced, and on both sides of a jump."""
    turned = np.r_[0, np.abs(np.diff(odometry.heading)).cumsum()]
    progress = odometry.distance + turned + (odometry.stamps - odometry.stamps[0]) / 60
    even = np.unique(progress // _NODE_SPACING, return_index=True)[1]
    jumps = np.flatnonzero(odometry.jumped)
    return np.unique(np.r_[even, jumps, jumps + 1, len(progress) - 1])


def _deviations(odometry: Odometry, fixes: Fixes, drift: float) -> Floats:
    """The best nearby fix's standard deviation, plus odometry drift since that fix.

    It is never less than a fix's own, because a receiver's errors last for minutes and do not
    average out.
    """
    own = np.full(len(odometry.stamps), np.inf)
    rows = np.searchsorted(odometry.stamps, fixes.stamps).clip(max=len(own) - 1)
    np.minimum.at(own, rows, fixes.deviation)
    grown = drift * odometry.distance
    forwards = np.minimum.accumulate(own - grown) + grown
    backwards = np.minimum.accumulate((own + grown)[::-1])[::-1] - grown
    return np.minimum(forwards, backwards)


def _cauchy(residuals: Floats) -> Floats:
    """The weights of residuals that are given in standard deviations."""
    return 1 / (1 + (residuals / _CAUCHY) ** 2)


def _complex(rows: Floats) -> _Complex:
    return rows[:, _X] + 1j * rows[:, _Y]


def _pairs(positions: _Complex) -> Floats:
    return np.column_stack([positions.real, positions.imag])

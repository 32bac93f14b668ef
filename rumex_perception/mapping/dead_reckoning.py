"""The robot's pose in the map's own frame, which never jumps.

Odometry is believed while it agrees with optical flow or with the robot's momentum. When it leaps,
those two stand in for it, so plants keep their places around the robot.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.mapping.drift import DriftTotals
from rumex_perception.mapping.steps import ground_shift, length_of, pose_after, step_between
from rumex_perception.poses import Pose, inverse, levelled

HISTORY = 1.0  # seconds by which one camera's frames may trail another's
_SAME_MOMENT = 0.02  # seconds; a shorter step is too short to give a speed
_STRIDE = 0.02  # metres; the jitter of a parked robot's pose must not add up to a distance

# Lengths are metres by which the ground under the camera shifts.
_AS_PREDICTED = 0.01
_FLOW_ERROR, _FLOW_SHARE = 0.01, 0.35  # optical flow overrates a step over tall plants
_POSE_ERROR, _ACCELERATION, _LARGEST_SURPRISE = 0.03, 4.0, 0.2  # m, m/s², m
_LONGEST_COAST = 0.4  # seconds for which the last speed may stand in for odometry
_LEAP = 0.1  # metres; a fixed frame that is corrected by more was off by that much


@dataclass(frozen=True, eq=False)
class OdometryReading:
    """Where the robot reports itself to be at one camera's frame."""

    stamp: float
    fixed_from_base: Pose
    odom_from_base: Pose | None  # if the fixed frame is another one, which GNSS corrects
    camera_position: Floats  # in the base frame

    def step_since(self, earlier: OdometryReading) -> Floats:
        if earlier.odom_from_base is None or self.odom_from_base is None:
            return step_between(earlier.fixed_from_base, self.fixed_from_base)
        return step_between(earlier.odom_from_base, self.odom_from_base)

    def length_of(self, step: Floats) -> float:
        return length_of(ground_shift(step, self.camera_position))


class OpticalFlow(NamedTuple):
    """What one camera's pictures say about the robot's motion."""

    velocity: Floats | None = None  # a step per second, if it could be measured
    agrees: bool = False  # with odometry
    alarm: bool = False  # it has disagreed with odometry for too long


@dataclass(frozen=True, eq=False)
class RobotState:
    reading: OdometryReading
    map_from_base: Pose  # level
    distance: float  # metres driven since the map began
    drift: DriftTotals
    leaps: float  # the sum of the fixed frame's large corrections, in square metres

    @property
    def fixed_from_map(self) -> Pose:
        return levelled(self.reading.fixed_from_base) @ inverse(self.map_from_base)


class DeadReckoning:
    def __init__(self) -> None:
        self.velocity: Floats = np.zeros(4)  # a step per second
        self._history: deque[RobotState] = deque(maxlen=round(HISTORY / _SAME_MOMENT))
        self._last_stride: Pose = np.eye(4)
        self._flows: dict[int, tuple[float, OpticalFlow]] = {}  # each camera's last, and its stamp
        self._coasted, self._guessed = 0.0, False

    @property
    def stamp(self) -> float | None:
        return self._history[-1].reading.stamp if self._history else None

    @property
    def lost(self) -> bool:
        """Whether it is unknown where the plants seen so far lie from the robot.

        One camera's alarm is that camera's own fault while another camera agrees with odometry.
        """
        flows = [flow for _, flow in self._flows.values()]
        alarm = any(flow.alarm for flow in flows) and not any(flow.agrees for flow in flows)
        return alarm or self._guessed

    def matches_prediction(self, reading: OdometryReading) -> bool:
        """Whether the pose is where the robot's momentum would take it."""
        if len(self._history) < 2:
            return False
        _, reported, expected = self._steps_to(reading)
        return reading.length_of(reported - expected) < _AS_PREDICTED

    def state_at(self, reading: OdometryReading) -> RobotState:
        """The robot's state at a frame that is late, or too soon after the last to add anything."""
        nearest, reported, expected = self._steps_to(reading)
        seconds = reading.stamp - nearest.reading.stamp
        step = reported if reading.length_of(reported - expected) < _possible(seconds) else expected
        pose = pose_after(nearest.map_from_base, step)
        return RobotState(reading, pose, nearest.distance, nearest.drift, nearest.leaps)

    def update(
        self, camera: int, reading: OdometryReading, flow: OpticalFlow, odometry_drift: float
    ) -> RobotState:
        measured = self._trusted_velocity(camera, reading.stamp, flow)
        if not self._history:
            self._history.append(RobotState(reading, np.eye(4), 0.0, DriftTotals.zero(), 0.0))
        elif reading.stamp - self._history[-1].reading.stamp >= _SAME_MOMENT:
            self._history.append(self._advanced(reading, measured, odometry_drift))
        else:
            return self.state_at(reading)
        return self._history[-1]

    def _steps_to(self, reading: OdometryReading) -> tuple[RobotState, Floats, Floats]:
        """The state nearest in time, and the step from it by odometry and by momentum."""
        nearest = min(self._history, key=lambda state: abs(state.reading.stamp - reading.stamp))
        seconds = reading.stamp - nearest.reading.stamp
        return nearest, reading.step_since(nearest.reading), self.velocity * seconds

    def _trusted_velocity(self, camera: int, stamp: float, flow: OpticalFlow) -> Floats | None:
        """Records the flow. A camera that keeps disagreeing is outvoted by one that agrees."""
        flows = {c: each for c, each in self._flows.items() if stamp - each[0] < HISTORY}
        if flow.velocity is None and not flow.alarm:  # the camera's last verdict stands
            self._flows = flows
            return None
        _, previous = flows.pop(camera, (0, flow))
        outvoted = not previous.agrees and any(other.agrees for _, other in flows.values())
        self._flows = flows | {camera: (stamp, flow)}
        return None if outvoted else flow.velocity

    def _advanced(
        self, reading: OdometryReading, measured: Floats | None, odometry_drift: float
    ) -> RobotState:
        last, reported, expected = self._steps_to(reading)
        seconds = reading.stamp - last.reading.stamp
        seen = None if measured is None else measured * seconds
        step = self._true_step(reading, reported, expected, seen, seconds)
        self.velocity = step / seconds
        pose = pose_after(last.map_from_base, step)

        distance, drift = last.distance, last.drift
        if self._guessed:
            forward, left, _, turn = reported - expected
            drift = drift.after_guess(pose[:2, 3], np.array([*[np.hypot(forward, left)] * 2, turn]))
        if (stride := reading.length_of(step_between(self._last_stride, pose))) >= _STRIDE:
            distance += stride
            drift = drift.after_step(self._last_stride, pose, odometry_drift)
            self._last_stride = pose
        fixed_step = step_between(last.reading.fixed_from_base, reading.fixed_from_base)
        correction = reading.length_of(fixed_step - step)
        leaps = last.leaps + (correction**2 if correction > _LEAP else 0)
        return RobotState(reading, pose, distance, drift, leaps)

    def _true_step(
        self,
        reading: OdometryReading,
        reported: Floats,
        expected: Floats,
        seen: Floats | None,
        seconds: float,
    ) -> Floats:
        """Chooses between the steps by odometry, by momentum and by optical flow."""
        coasted, self._coasted, self._guessed = self._coasted + seconds, 0.0, False
        if len(self._history) < 2:  # there is no momentum yet
            return reported
        if seen is not None:
            if self.lost:
                return seen
            tolerance = _FLOW_ERROR + _FLOW_SHARE * reading.length_of(seen)
            off_reported = reading.length_of(reported - seen)
            off_expected = reading.length_of(expected - seen)
            if off_reported <= tolerance:
                return reported
            if off_expected < off_reported / 2:
                return expected if off_expected <= tolerance else seen
        if reading.length_of(reported - expected) <= _possible(seconds):
            return reported
        if coasted > _LONGEST_COAST:
            self._guessed = True
            return reported
        self._coasted = coasted
        return expected


def _possible(seconds: float) -> float:
    """How far a real robot can get from where its momentum would take it."""
    return min(_POSE_ERROR + _ACCELERATION * seconds**2, _LARGEST_SURPRISE)

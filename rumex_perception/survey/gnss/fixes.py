"""Compares fixes with odometry, for a first heading and to find fixes that have jumped."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.poses import Pose
from rumex_perception.recordings.drive.trajectory import Odometry, Trajectory, rotated

OUTLIER = 5.0  # standard deviations
_BASELINE = 2.0  # the least distance between two fixes that give a heading, in metres
_LONGEST_STEP = 1.5  # seconds; odometry can't check the step between fixes that are farther apart
_SMALLEST_EXCURSION = 0.2  # metres
_MAJORITY_WINDOW = 61  # seconds; most of the fixes in any such window are taken to be right


class NotPlaced(Exception):
    """The fixes can't place this drive. The text says why."""


@dataclass(frozen=True, eq=False)
class Fixes:
    """Parallel arrays, sorted by stamp."""

    stamps: Floats
    position: Floats  # N x 2, on the map
    deviation: Floats  # the position's standard deviation, in metres
    robot_from_antenna: Pose  # the robot's frame is levelled, as a trajectory's poses are

    def __getitem__(self, rows: Any) -> Fixes:
        return Fixes(*(column[rows] for column in vars(self).values()))

    def predicted_by(self, trajectory: Trajectory) -> Floats:
        """Where the trajectory puts the antenna at each fix's stamp, N x 2."""
        return (trajectory.pose_at(self.stamps) @ self.robot_from_antenna)[:, :2, 3]

    def heading_offsets(self, odometry: Odometry, stamps: Floats) -> Floats:
        """The rough angle from the odometry frame to the map, at each stamp.

        It compares the direction between two fixes a few metres apart with odometry's direction.
        """
        antennas = self.predicted_by(odometry)
        typical, extent = float(np.median(self.deviation)), _lengths(antennas - antennas[0]).max()
        if extent < max(_BASELINE / 2, 3 * typical):
            raise NotPlaced("the robot moved too little between its fixes to tell its heading")
        baseline = min(max(_BASELINE, 5 * typical), extent / 2)
        driven = odometry.interpolate(odometry.distance, self.stamps)
        later = np.searchsorted(driven, driven + baseline).clip(max=len(driven) - 1)
        chords = antennas[later] - antennas
        pairs = np.flatnonzero(_lengths(chords) >= min(baseline / 2, _lengths(chords).max()))
        angles = (_angles(self.position[later] - self.position) - _angles(chords))[pairs]
        directions = running_median(np.column_stack([np.cos(angles), np.sin(angles)]))
        middles = (self.stamps + self.stamps[later])[pairs] / 2
        return np.interp(stamps, middles, np.unwrap(_angles(directions)))

    def excursions(self, odometry: Odometry) -> Bools:
        """Marks the runs of fixes that multipath or a wrong RTK solution has moved.

        Such fixes claim to be good, but the run begins or ends with a jump that the wheels did not
        make. Wheel slip is not taken for a jump, since the antenna then moves by some share of the
        step that the wheels report.
        """
        wheel_steps = np.diff(self.predicted_by(odometry), axis=0)
        wheel_steps = rotated(wheel_steps, self.heading_offsets(odometry, self.stamps[1:]))
        steps, wheel_lengths = np.diff(self.position, axis=0), _lengths(wheel_steps)
        share = (steps * wheel_steps).sum(axis=1) / (wheel_lengths**2).clip(1e-12)
        unexplained = _lengths(steps - share.clip(0, 1)[:, None] * wheel_steps)
        noise = np.hypot(self.deviation[1:], self.deviation[:-1])
        resets = odometry.interpolate(np.r_[0, odometry.jumped.cumsum()], self.stamps)
        is_jump = unexplained > OUTLIER * noise + wheel_lengths / 4
        is_jump &= (np.diff(self.stamps) < _LONGEST_STEP) & (np.diff(resets) == 0)
        offsets = np.vstack([(0, 0), is_jump[:, None] * (steps - wheel_steps)]).cumsum(axis=0)

        _, each_second, second = np.unique(self.stamps // 1, return_index=True, return_inverse=True)
        usual = running_median(offsets[each_second], _MAJORITY_WINDOW)[second]
        return _lengths(offsets - usual) > _SMALLEST_EXCURSION + OUTLIER * self.deviation


def running_median(rows: Floats, width: int = 31) -> Floats:
    """Filters each column by itself."""
    padded = np.pad(rows, ((width // 2,) * 2, (0, 0)), "reflect")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, width, axis=0), axis=-1)


def _lengths(vectors: Floats) -> Floats:
    return np.linalg.norm(vectors, axis=1)


def _angles(vectors: Floats) -> Floats:
    return np.arctan2(vectors[:, 1], vectors[:, 0])

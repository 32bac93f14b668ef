"""One receiver's fixes on the map, and a first heading from them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.poses import Pose
from rumex_perception.recordings.drive.trajectory import Odometry, Trajectory, rotated

OUTLIER = 5.0  # standard deviations
_BASELINE = 2.0  # the least distance between two fixes that give a heading, in metres
_SMOOTHING = 3.0  # seconds either side of a fix, over which headings are filtered
MEDIAN_MISS = 1.177  # the median length of a Gaussian error in the plane, in standard deviations


class NotPlaced(Exception):
    """The fixes can't place this drive. The text says why."""


@dataclass(frozen=True, eq=False)
class Fixes:
    """Parallel arrays, sorted by stamp."""

    stamps: Floats
    position: Floats  # N x 2, on the map
    deviation: Floats  # the position's standard deviation, in metres
    robot_from_antenna: Pose  # the robot's frame is levelled, as a trajectory's poses are
    lever_deviation: float = 0.0  # of the antenna's x and y on the robot, in metres

    def __getitem__(self, rows: Any) -> Fixes:
        columns = {n: c[rows] for n, c in vars(self).items() if isinstance(c, np.ndarray)}
        return replace(self, **columns)

    def predicted_by(self, trajectory: Trajectory) -> Floats:
        """Where the trajectory puts the antenna at each fix's stamp, N x 2."""
        return (trajectory.pose_at(self.stamps) @ self.robot_from_antenna)[:, :2, 3]

    def heading_offsets(self, odometry: Odometry, stamps: Floats) -> Floats:
        """The rough angle from the odometry frame to the map, at each stamp.

        It compares the direction between two fixes a few metres apart with odometry's direction.
        """
        antennas = self.predicted_by(odometry)
        typical, extent = float(np.median(self.deviation)), lengths(antennas - antennas[0]).max()
        if extent < max(_BASELINE / 2, 3 * typical):
            raise NotPlaced("the robot moved too little between its fixes to tell its heading")
        baseline = min(max(_BASELINE, 5 * typical), extent / 2)
        driven = odometry.interpolate(odometry.distance, self.stamps)
        later = np.searchsorted(driven, driven + baseline).clip(max=len(driven) - 1)
        chords = antennas[later] - antennas
        pairs = np.flatnonzero(lengths(chords) >= min(baseline / 2, lengths(chords).max()))
        angles = (_angles(self.position[later] - self.position) - _angles(chords))[pairs]
        half = int(np.clip(_SMOOTHING / np.median(np.diff(self.stamps)), 3, 15))
        directions = running_median(np.column_stack([np.cos(angles), np.sin(angles)]), 2 * half + 1)
        middles = (self.stamps + self.stamps[later])[pairs] / 2
        return np.interp(stamps, middles, np.unwrap(_angles(directions)))

    def steps_against(self, odometry: Odometry) -> tuple[Floats, Floats]:
        """The antenna's step from each fix to the next: by the fixes, and by the wheels."""
        wheel_steps = np.diff(self.predicted_by(odometry), axis=0)
        wheel_steps = rotated(wheel_steps, self.heading_offsets(odometry, self.stamps[1:]))
        return np.diff(self.position, axis=0), wheel_steps


def running_median(rows: Floats, width: int = 31) -> Floats:
    """Filters each column by itself."""
    padded = np.pad(rows, ((width // 2,) * 2, (0, 0)), "reflect")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, width, axis=0), axis=-1)


def lengths(vectors: Floats) -> Floats:
    return np.linalg.norm(vectors, axis=1)


def _angles(vectors: Floats) -> Floats:
    return np.arctan2(vectors[:, 1], vectors[:, 0])

"""How the robot leans, which moves an antenna on a mast downhill of the wheels.

Clearpath's TF is planar, so the tilt comes from an IMU, or else from the fixes' altitudes.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from rumex_perception.arrays import Floats
from rumex_perception.poses import Pose, pose_from
from rumex_perception.recordings.drive import Rig, Trajectory
from rumex_perception.recordings.drive.imus import Imu
from rumex_perception.recordings.drive.trajectory import rotated
from rumex_perception.survey.gnss.clock import by_receive_times
from rumex_perception.survey.gnss.fixes import Fixes

_GRAVITY = 9.81
_PLANAR = 1e-3  # radians; TF that never leans more does not measure the tilt
_STEEPEST = 0.6  # radians; an IMU that mostly reads more is not mounted as TF says
_SAME_UP = 0.15  # radians by which an IMU's orientation and its accelerometer may differ
_IMU_DEVIATION = 0.015  # radians, from its mount and its bias
_TICK, _SMOOTHING = 0.05, 0.5  # seconds
_LEAST_COVERED = 0.9  # the share of the drive for which an IMU must have readings
_UNKNOWN_SLOPE = 0.12  # the standard deviation of a field's gradient
_ALTITUDE_ERROR = 1.5  # as a multiple of a fix's horizontal standard deviation
_SPACING, _REACH, _MOST_NEIGHBOURS = 0.25, 3.0, 200  # metres, metres, altitudes


@dataclass(frozen=True, eq=False)
class Tilt:
    stamps: Floats
    up: Floats  # N x 2: x and y of the unit vector that points up, in the base frame
    deviation: Floats  # radians

    @classmethod
    def unknown(cls) -> Tilt:
        return cls(np.zeros(1), np.zeros((1, 2)), np.full(1, _UNKNOWN_SLOPE))

    def angle_at(self, stamps: Floats) -> Floats:
        return np.arcsin(np.interp(stamps, self.stamps, np.hypot(*self.up.T)).clip(max=1))

    def level_from_base(self, stamps: Floats) -> Pose:
        x, y = _interpolated(stamps, self.stamps, self.up).T
        pitch = -np.arcsin(x.clip(-1, 1))
        roll = np.arcsin((y / np.cos(pitch)).clip(-1, 1))
        cr, cp, sr, sp = np.cos(roll / 2), np.cos(pitch / 2), np.sin(roll / 2), np.sin(pitch / 2)
        return pose_from((0, 0, 0), np.column_stack([sr * cp, cr * sp, -sr * sp, cr * cp]))


def tilt_from_tf(rig: Rig) -> Tilt | None:
    stamps = rig.odometry.stamps
    up = rig.odom_from_base(stamps)[:, 2, :2]
    return Tilt(stamps, up, np.zeros(len(up))) if np.abs(up).max() > _PLANAR else None


def tilt_from_imu(rig: Rig, imu: Imu, tf_lag: float) -> Tilt | None:
    """From its orientation, if its accelerometer bears that out, or else from the latter."""
    readings, odometry = imu.readings, rig.odometry
    stamps = by_receive_times(readings.stamps, readings.received, tf_lag)
    base_from_imu = rig.tree.at(rig.base_frame, imu.frame, stamps)[:, :3, :3]
    up, force = (np.einsum("nij,nj->ni", base_from_imu, rows) for rows in readings[2:])
    force_up = force / np.linalg.norm(force, axis=1, keepdims=True)
    both = np.isfinite(up + force_up).all(axis=1)
    contradicted = both.any() and np.linalg.norm((up - force_up)[both].mean(axis=0)) > _SAME_UP
    has_orientation = np.isfinite(up).any() and not contradicted
    rows = np.flatnonzero(np.isfinite(up if has_orientation else force).all(axis=1))
    rows = rows[np.unique(stamps[rows], return_index=True)[1]]
    if np.isin(odometry.stamps // 1, stamps[rows] // 1).mean() < _LEAST_COVERED:
        return None
    if np.median((up if has_orientation else force_up)[rows, 2]) < np.cos(_STEEPEST):
        return None
    stamps, up = stamps[rows], up[rows, :2]
    if not has_orientation:
        stamps, up = _up_by_gravity(stamps, force[rows, :2], odometry)
    return Tilt(stamps, up, np.full(len(up), _IMU_DEVIATION))


def _up_by_gravity(stamps: Floats, force: Floats, odometry: Trajectory) -> tuple[Floats, Floats]:
    """Takes the robot's own acceleration out. It smooths in odom, where a slope does not turn."""
    ticks = np.arange(odometry.stamps[0], odometry.stamps[-1], _TICK)
    force = rotated(force, odometry.interpolate(odometry.heading, stamps))
    position = _interpolated(ticks, odometry.stamps, odometry.position)
    ticks, acceleration = ticks[1:-1], np.diff(position, 2, axis=0) / _TICK**2
    gravity = _interpolated(ticks, stamps, force) - acceleration
    up = gaussian_filter1d(gravity, _SMOOTHING / _TICK, axis=0) / _GRAVITY
    return ticks, rotated(up, -odometry.interpolate(odometry.heading, ticks))


def tilt_from_altitudes(fixes: Fixes, altitudes: Floats, track: Trajectory) -> Tilt:
    """Fits a plane to the altitudes near each place. One straight pass shows no cross slope."""
    known = np.flatnonzero(np.isfinite(altitudes))
    if len(known) < 2 or not np.ptp(altitudes[known]):  # a 2D fix repeats one altitude
        return Tilt.unknown()
    driven = track.interpolate(track.distance, fixes.stamps[known])
    rows = known[np.unique(driven // _SPACING, return_index=True)[1]]
    fixes, altitudes = fixes[rows], altitudes[rows]
    places = fixes.predicted_by(track)
    apart, near = KDTree(places).query(places, _MOST_NEIGHBOURS, distance_upper_bound=_REACH)
    within, near = np.isfinite(apart), near.clip(max=len(places) - 1)
    offsets, rises = places[near] - places[:, None], altitudes[near] - altitudes[:, None]
    design = np.concatenate([offsets, np.ones((*near.shape, 1))], axis=-1)
    weights = within / (_ALTITUDE_ERROR * fixes.deviation[near]) ** 2
    prior = np.diag([_UNKNOWN_SLOPE**-2, _UNKNOWN_SLOPE**-2, 0])
    for _ in range(2):  # the second fit believes the altitudes only as far as they fit a plane
        weighted = (design * weights[..., None]).swapaxes(1, 2)
        covariance = np.linalg.inv(weighted @ design + prior)
        plane = covariance @ weighted @ rises[..., None]
        squares = weights * ((design @ plane)[..., 0] - rises) ** 2
        weights = weights / (squares.sum(axis=1) / within.sum(axis=1)).clip(1)[:, None]
    gradient, variance = plane[:, :2, 0], covariance[:, 0, 0] + covariance[:, 1, 1]
    steepness = (gradient**2).sum(axis=1, keepdims=True)
    gradient = gradient * (steepness > 4 * variance[:, None].clip(max=_IMU_DEVIATION**2 * 4))
    up = _interpolated(track.stamps, fixes.stamps, gradient / np.sqrt(1 + steepness))
    deviation = np.interp(track.stamps, fixes.stamps, np.sqrt(variance))
    return Tilt(track.stamps, rotated(up, -track.heading), deviation)


def _interpolated(stamps: Floats, known: Floats, rows: Floats) -> Floats:
    return np.column_stack([np.interp(stamps, known, column) for column in rows.T])

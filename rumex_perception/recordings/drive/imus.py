"""An IMU's messages, as the direction of up in its own frame."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.headers import frame_of, seconds_of
from rumex_perception.poses import pose_from

_PERIOD = 0.03  # the least seconds between the messages that are kept
_NOT_GIVEN = -1  # sensor_msgs/Imu has this first in the covariance of what it does not measure


class ImuReadings(NamedTuple):
    """Parallel arrays, in the order received. What the IMU does not give is NaN."""

    received: Floats
    stamps: Floats
    up: Floats  # N x 3, by its orientation
    acceleration: Floats  # N x 3; at rest it points up


@dataclass(eq=False)
class Imu:
    frame: str = ""
    _numbers: array[float] = field(default_factory=lambda: array("d"))

    def is_due(self, received: float) -> bool:
        return not self._numbers or abs(received - self._numbers[-9]) >= _PERIOD

    def add(self, message: Any, received: float) -> None:
        turn, force = message.orientation, message.linear_acceleration
        quaternion, acceleration = [turn.x, turn.y, turn.z, turn.w], [force.x, force.y, force.z]
        if message.orientation_covariance[0] == _NOT_GIVEN or not any(quaternion[:3]):
            quaternion = [np.nan] * 4  # drivers without a filter also leave the default there
        if message.linear_acceleration_covariance[0] == _NOT_GIVEN or not any(acceleration):
            acceleration = [np.nan] * 3
        self.frame = frame_of(message.header)
        self._numbers.extend((received, seconds_of(message.header), *quaternion, *acceleration))

    @property
    def readings(self) -> ImuReadings:
        rows = np.array(self._numbers).reshape(-1, 9)
        up = pose_from((0, 0, 0), rows[:, 2:6])[:, 2, :3]
        return ImuReadings(rows[:, 0], rows[:, 1], up, rows[:, 6:])

"""A GNSS receiver's NavSatFix messages, as rows of numbers."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.headers import frame_of, seconds_of

_NO_FIX, _GROUND_BASED = -1, 2  # NavSatStatus; drivers report RTK as ground-based augmentation
_UNKNOWN_COVARIANCE = 0
# Standard deviations in metres: those assumed where a receiver states none, and the least believed.
_ASSUMED_RTK, _ASSUMED_PLAIN, _LEAST_DEVIATION = 0.1, 2.0, 0.01


@dataclass(eq=False)
class Receiver:
    """The usable fixes on one topic."""

    antenna_frame: str = ""
    _numbers: array[float] = field(default_factory=lambda: array("d"))

    def add(self, fix: Any) -> None:
        degrees = fix.longitude, fix.latitude
        on_earth = abs(fix.longitude) <= 360 and abs(fix.latitude) <= 90 and any(degrees)
        stale = degrees == tuple(self._numbers[-3:-1])  # a driver may repeat its last fix
        if fix.status.status > _NO_FIX and on_earth and not stale:
            self.antenna_frame = frame_of(fix.header)
            self._numbers.extend((seconds_of(fix.header), *degrees, _standard_deviation(fix)))

    @property
    def fixes(self) -> Floats:
        """Rows of stamp, longitude, latitude and horizontal standard deviation, sorted by stamp."""
        rows = np.array(self._numbers).reshape(-1, 4)
        return rows[np.unique(rows[:, 0], return_index=True)[1]]


def _standard_deviation(fix: Any) -> float:
    variance = max(fix.position_covariance[0], fix.position_covariance[4])
    if fix.position_covariance_type == _UNKNOWN_COVARIANCE or not variance > 0:
        return _ASSUMED_RTK if fix.status.status == _GROUND_BASED else _ASSUMED_PLAIN
    return float(np.clip(np.sqrt(variance), _LEAST_DEVIATION, 1e3))

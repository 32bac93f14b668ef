"""A GNSS receiver's NavSatFix messages, as rows of numbers."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.headers import frame_of, seconds_of

_NO_FIX, _GROUND_BASED = -1, 2  # NavSatStatus; drivers report RTK as ground-based augmentation
_UNKNOWN_COVARIANCE, _APPROXIMATED = 0, 1
# Standard deviations in metres: those assumed where a receiver states none, and the least believed.
_ASSUMED_RTK, _ASSUMED_PLAIN, _LEAST_DEVIATION = 0.1, 2.0, 0.01
# nmea_navsat_driver makes up 0.1 m times HDOP for SBAS, which is really good to about a metre.
_LEAST_MADE_UP = 1.0
_METRES_PER_DEGREE = 111_200


class RecordedFixes(NamedTuple):
    """Parallel arrays, in the order received."""

    received: Floats
    stamps: Floats
    degrees: Floats  # longitude and latitude
    altitude: Floats
    deviation: Floats  # the horizontal standard deviation


@dataclass(eq=False)
class Receiver:
    """The usable fixes on one topic."""

    antenna_frame: str = ""
    _numbers: array[float] = field(default_factory=lambda: array("d"))

    def add(self, fix: Any, received: float) -> None:
        degrees = fix.longitude, fix.latitude
        on_earth = abs(fix.longitude) <= 360 and abs(fix.latitude) <= 90 and any(degrees)
        stale = degrees == tuple(self._numbers[-4:-2])  # a driver may repeat its last fix
        if fix.status.status > _NO_FIX and on_earth and not stale:
            self.antenna_frame = frame_of(fix.header)
            stamp, deviation = seconds_of(fix.header), _standard_deviation(fix)
            self._numbers.extend((received, stamp, *degrees, fix.altitude, deviation))

    @property
    def has_fixes(self) -> bool:
        return bool(self._numbers)

    @property
    def fixes(self) -> RecordedFixes:
        rows = np.array(self._numbers).reshape(-1, 6)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        return RecordedFixes(rows[:, 0], rows[:, 1], rows[:, 2:4], rows[:, 4], rows[:, 5])

    @property
    def extent(self) -> float:
        """Roughly how far the antenna ranged, in metres."""
        return float(self._metres(np.subtract(*np.percentile(self.fixes.degrees, (95, 5), axis=0))))

    def distance_to(self, other: Receiver) -> float:
        """The median distance between the two antennas in metres, or 0 if they never both work."""
        own, others = self.fixes, other.fixes
        there = [
            np.interp(own.received, others.received, column, np.nan, np.nan)
            for column in others.degrees.T
        ]
        apart = self._metres(np.column_stack(there) - own.degrees)
        return float(np.nanmedian(apart)) if np.isfinite(apart).any() else 0.0

    def _metres(self, degrees: Floats) -> Floats:
        shrinking = np.cos(np.radians(np.median(self.fixes.degrees[:, 1]))), 1
        return _METRES_PER_DEGREE * np.linalg.norm(degrees * shrinking, axis=-1)


def _standard_deviation(fix: Any) -> float:
    variance = max(fix.position_covariance[0], fix.position_covariance[4])
    is_rtk = fix.status.status == _GROUND_BASED
    if fix.position_covariance_type == _UNKNOWN_COVARIANCE or not variance > 0:
        return _ASSUMED_RTK if is_rtk else _ASSUMED_PLAIN
    made_up = fix.position_covariance_type == _APPROXIMATED and not is_rtk
    return float(np.clip(np.sqrt(variance), _LEAST_MADE_UP if made_up else _LEAST_DEVIATION, 1e3))

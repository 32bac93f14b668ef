"""NavSatFix messages, and the flat map in metres on which a survey is worked out."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from pyproj import Proj

from rumex_perception.arrays import Floats
from rumex_perception.imaging.headers import frame_of, seconds_of
from rumex_perception.survey.trajectory import Points

_NO_FIX, _GROUND_BASED = -1, 2  # NavSatStatus; drivers give RTK as ground-based augmentation
_UNKNOWN_COVARIANCE = 0
_ASSUMED_RTK, _ASSUMED_PLAIN = 0.1, 2.0  # deviations in metres, where a receiver states none
_FINEST = 0.01


@dataclass(eq=False)
class Receiver:
    """The usable fixes on one topic."""

    antenna_frame: str = ""
    _numbers: array[float] = field(default_factory=lambda: array("d"))

    def add(self, fix: Any) -> None:
        place = fix.longitude, fix.latitude
        on_earth = abs(fix.longitude) <= 360 and abs(fix.latitude) <= 90 and any(place)
        stale = place == tuple(self._numbers[-3:-1])  # a driver may repeat its last fix
        if fix.status.status > _NO_FIX and on_earth and not stale:
            self.antenna_frame = frame_of(fix.header)
            self._numbers.extend((seconds_of(fix.header), *place, _deviation(fix)))

    @property
    def fixes(self) -> Floats:
        """Rows of stamp, longitude, latitude and horizontal deviation, in order."""
        rows = np.array(self._numbers).reshape(-1, 4)
        return rows[np.unique(rows[:, 0], return_index=True)[1]]


def _deviation(fix: Any) -> float:
    variance = max(fix.position_covariance[0], fix.position_covariance[4])
    if fix.position_covariance_type == _UNKNOWN_COVARIANCE or not variance > 0:
        return _ASSUMED_RTK if fix.status.status == _GROUND_BASED else _ASSUMED_PLAIN
    return float(np.clip(np.sqrt(variance), _FINEST, 1e3))


@dataclass(frozen=True)
class LocalMap:
    """Metres east and north of a place, in a transverse Mercator projection of its own.

    Unlike UTM it is true to scale and to north at the field, and has no zone's edge to cross.
    """

    longitude: float
    latitude: float

    @classmethod
    def around(cls, longitudes: Floats, latitudes: Floats) -> LocalMap:
        middle = np.argsort(latitudes)[len(latitudes) // 2]  # a fix, and not one of the wild ones
        return cls(float(longitudes[middle]), float(latitudes[middle]))

    @cached_property
    def _projection(self) -> Proj:
        return Proj(proj="tmerc", lon_0=self.longitude, lat_0=self.latitude, ellps="WGS84")

    def from_degrees(self, longitudes: Any, latitudes: Any) -> Points:
        """Not finite for places on the far side of the earth."""
        east, north = self._projection(np.ravel(longitudes).tolist(), np.ravel(latitudes).tolist())
        return np.column_stack([east, north]).astype(float).view(complex).ravel()

    def to_degrees(self, points: Points) -> Floats:
        """N x 2: longitude and latitude in WGS 84."""
        return np.column_stack(
            self._projection(points.real.tolist(), points.imag.tolist(), inverse=True)
        )

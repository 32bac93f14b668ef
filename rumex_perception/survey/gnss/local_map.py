"""The flat map, in metres, on which a survey is computed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Proj

from rumex_perception.arrays import Floats


@dataclass(frozen=True)
class LocalMap:
    """Metres east and north of an origin, in a transverse Mercator projection centred there.

    Unlike UTM it is true to scale and to north at the field, and has no zone's edge to cross.
    Degrees are rows of longitude and latitude in WGS 84.
    """

    longitude: float
    latitude: float

    @classmethod
    def around(cls, degrees: Floats) -> LocalMap:
        """Centred on the fix with the median latitude, which is unlikely to be an outlier."""
        return cls(*degrees[np.argsort(degrees[:, 1])[len(degrees) // 2]].tolist())

    @cached_property
    def _projection(self) -> Proj:
        return Proj(proj="tmerc", lon_0=self.longitude, lat_0=self.latitude, ellps="WGS84")

    def from_degrees(self, degrees: ArrayLike) -> Floats:
        """N x 2. A place on the far side of the earth is not finite."""
        return np.column_stack(self._projection(*np.reshape(degrees, (-1, 2)).T.tolist()))

    def to_degrees(self, positions: ArrayLike) -> Floats:
        """N x 2."""
        east, north = np.reshape(positions, (-1, 2)).T.tolist()
        return np.column_stack(self._projection(east, north, inverse=True))

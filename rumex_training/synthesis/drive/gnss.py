"""Where the simulated field lies on the earth, and how good the robot's fixes are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod

from rumex_perception.arrays import Floats

EARTH = Geod(ellps="WGS84")


@dataclass(frozen=True)
class SimulatedGnss:
    deviation: float = 0.02  # a fix's standard deviation, in metres
    gap: tuple[float, float] = (0, 0)  # the seconds between which there are no fixes
    rate: float = 5.0
    antenna: tuple[float, float, float] = (-0.3, 0.2, 0.9)  # in base_link
    origin: tuple[float, float] = (12.15, 55.91)  # the field's longitude and latitude
    bearing: float = 20.0  # of the field's x, in degrees from east towards north

    def degrees(self, places: ArrayLike) -> Floats:
        """Longitudes and latitudes of N places in the field's frame."""
        x, y = np.asarray(places, float)[:, :2].T
        azimuths = (90 - self.bearing - np.degrees(np.arctan2(y, x))).tolist()
        longitudes, latitudes = ([part] * len(x) for part in self.origin)
        ends = EARTH.fwd(longitudes, latitudes, azimuths, np.hypot(x, y).tolist())
        return np.column_stack(ends[:2])
